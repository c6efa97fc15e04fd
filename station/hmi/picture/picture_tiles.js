// Paints an image on a canvas: its overview at once, then the tiles in sight as they arrive.

const KEPT_TILES = 160;
const AT_ONCE = 4;

async function fetchBitmap(url) {
  try {
    const response = await fetch(url);
    return response.status === 200 ? await createImageBitmap(await response.blob()) : null;
  } catch {
    return null; // the page says so itself when the connection is lost
  }
}

export class Tiles {
  static async open(source, onArrival) {
    const overview = await fetchBitmap(`${window.path_prefix ?? ""}${source.url}/overview`);
    return overview && new Tiles(source, overview, onArrival);
  }

  constructor(source, overview, onArrival) {
    Object.assign(this, { ...source, overview, onArrival, kept: new Map(), loading: new Set() });
  }

  close() {
    this.closed = true;
    for (const bitmap of [this.overview, ...this.kept.values()]) bitmap?.close();
  }

  async value(x, y) {
    const response = await fetch(`${window.path_prefix ?? ""}${this.url}/value/${x}/${y}`).catch(() => null);
    return response?.ok ? (await response.json()).join(" ") : "";
  }

  // `view` maps the image's top left corner to (x, y) on the canvas, at `zoom` canvas pixels to one of its own.
  paint(context, view) {
    const place = (bitmap, level, left, top) => {
      const edge = (origin, px) => Math.round(origin + px * 2 ** level * view.zoom);
      const [x, y] = [edge(view.x, left), edge(view.y, top)];
      context.imageSmoothingEnabled = level > 0 || view.zoom < 2;
      context.drawImage(bitmap, x, y, edge(view.x, left + bitmap.width) - x, edge(view.y, top + bitmap.height) - y);
    };
    place(this.overview, this.top, 0, 0);
    const wanted = Math.max(0, Math.floor(0.25 - Math.log2(view.zoom)));
    for (let level = this.top - 1; level >= wanted; level--) {
      for (const [column, row] of this.inSight(context.canvas, view, level)) {
        const name = `${level}/${column}/${row}`;
        const bitmap = this.kept.get(name);
        if (bitmap) {
          this.kept.delete(name); // the last used is last
          this.kept.set(name, bitmap);
          place(bitmap, level, column * this.tile, row * this.tile);
        } else if (level === wanted && !this.kept.has(name)) this.request(name);
      }
    }
  }

  *inSight(canvas, view, level) {
    const span = this.tile * 2 ** level;
    const first = (origin) => Math.max(0, Math.floor(-origin / view.zoom / span));
    const end = (origin, shown, size) => Math.ceil(Math.min(size, (shown - origin) / view.zoom) / span);
    for (let row = first(view.y); row < end(view.y, canvas.height, this.height); row++) {
      for (let column = first(view.x); column < end(view.x, canvas.width, this.width); column++) yield [column, row];
    }
  }

  // Each arrival paints again, which asks for whatever is in sight by then. So a fast pan leaves no queue behind.
  async request(name) {
    if (this.loading.has(name) || this.loading.size >= AT_ONCE) return;
    this.loading.add(name);
    const bitmap = await fetchBitmap(`${window.path_prefix ?? ""}${this.url}/tile/${name}`);
    this.loading.delete(name);
    if (this.closed) return bitmap?.close();
    this.kept.set(name, bitmap);
    if (this.kept.size > KEPT_TILES) {
      const [oldest, unused] = this.kept.entries().next().value;
      unused?.close();
      this.kept.delete(oldest);
    }
    this.onArrival();
  }
}
