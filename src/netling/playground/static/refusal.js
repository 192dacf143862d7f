// Why something was not done, in words for the user. One with a heading is the end of the page.

export class Refusal extends Error {
  constructor(message, heading = null) {
    super(message);
    this.heading = heading;
  }
}
