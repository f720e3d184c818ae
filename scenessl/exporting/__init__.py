"""Results in other tools' formats, and the HTML report."""
