// The cameras' pictures. The next is requested after the last arrives, so a slow link shows fewer.
const PERIOD = 100; // ms

export class Cameras {
  #names = [];
  #run = 0;
  #show;

  /** `show` is given a camera's name, and its picture as an ImageBitmap, or null while it is silent. */
  constructor(show) {
    this.#show = show;
  }

  /** Sets the cameras to fetch, and returns whether that list has changed. */
  watch(names = []) {
    if (String(names) === String(this.#names)) return false;
    this.#names = names;
    this.#run += 1;
    for (const name of names) this.#follow(name, this.#run);
    return true;
  }

  async #follow(name, run) {
    while (run === this.#run) {
      const rested = new Promise((resolve) => setTimeout(resolve, PERIOD));
      const picture = await fetch(`cameras/${name}`).then((answer) => answer.blob()).then(createImageBitmap).catch(() => null);
      if (run === this.#run) this.#show(name, picture);
      picture?.close();
      await rested;
    }
  }
}

export function paint(canvas, picture) {
  if (picture && canvas.width !== picture.width) Object.assign(canvas, { width: picture.width, height: picture.height });
  const pen = canvas.getContext("2d");
  if (picture) pen.drawImage(picture, 0, 0);
  else pen.fillRect(0, 0, canvas.width, canvas.height);
}
