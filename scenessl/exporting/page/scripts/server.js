// Requests to `scenessl review`. Addresses are relative, so each carries the token that the page's own has.

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export async function request(url, options) {
  const response = await fetch(url, options);
  if (!response.ok) throw new Refusal(response.status, await response.text());
  return response;
}

export async function ask(url, method = "GET", value = undefined) {
  const headers = { "Content-Type": "application/json" };
  const response = await request(url, { method, headers, body: JSON.stringify(value) });
  return response.json();
}

export const causeOf = (error) => (error instanceof Refusal ? error.message : "scenessl review is not answering");
