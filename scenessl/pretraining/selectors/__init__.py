"""The ways of choosing a shot's positive. Each file is one, under its own name, and has a function `select`.

It takes a batch's unit queries, its shots' numbers, their videos' numbers and the config, and returns each row's
partner row. A positive is its partner's key, mixed with the shot's own where the name begins with `soft_`.
"""
