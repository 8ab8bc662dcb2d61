// The page's WebSocket, which is made again whenever it is lost or falls silent.
const SILENCE = 3000; // ms without a frame, after which what is shown is not to be trusted
const RETRY = 1000; // ms

export class Link {
  state = {}; // all that has been heard on this socket
  #socket = null;
  #watchdog = 0;
  #onNews;
  #onLost;
  #isWanted;

  constructor(onNews, onLost, isWanted = () => true) {
    [this.#onNews, this.#onLost, this.#isWanted] = [onNews, onLost, isWanted];
  }

  send(message) {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(message));
  }

  open() {
    if (this.#socket || !this.#isWanted()) return;
    const lost = () => {
      this.close();
      setTimeout(() => this.open(), RETRY);
    };
    this.#socket = new WebSocket(`${location.origin.replace("http", "ws")}/live`);
    this.#socket.onclose = lost;
    this.#socket.onmessage = (event) => {
      clearTimeout(this.#watchdog);
      this.#watchdog = setTimeout(lost, SILENCE);
      const news = JSON.parse(event.data);
      this.state = { ...this.state, ...news };
      this.#onNews(news, this.state);
    };
  }

  close() {
    clearTimeout(this.#watchdog);
    if (this.#socket) {
      this.#socket.onclose = this.#socket.onmessage = null;
      this.#socket.close();
    }
    this.#socket = null;
    this.state = {}; // Whatever answers next may be another robot, or a twin.
    this.#onLost();
  }
}
