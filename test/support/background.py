import threading


class Background:
    """Calls its `cycle` over and over on a thread of its own, inside a `with` block; then `close`."""

    def __enter__(self):
        self._done = False
        self._thread = threading.Thread(target=self._repeat, daemon=True)
        self._thread.start()
        return self

    def _repeat(self):
        while not self._done:
            self.cycle()

    def __exit__(self, *_):
        self._done = True
        self._thread.join()
        self.close()
