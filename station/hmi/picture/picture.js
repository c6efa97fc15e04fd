// A picture to zoom and pan, by wheel, buttons, drag and two fingers, with shapes to draw and edit over it.

import * as geometry from "picture_shapes";
import { Tiles } from "picture_tiles";

const MOST_ZOOM = 64;
const TAP_PX = 6;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const mounted = new Set();
const { middle } = geometry;

export default {
  template: `
    <div class="picture" tabindex="0" :data-view="tiles && [view.x, view.y, view.zoom].join()"
         :style="{ cursor: tool ? 'crosshair' : tiles ? 'grab' : 'default' }"
         @pointerdown="press" @pointermove="move" @pointerup="release" @pointercancel="release"
         @pointerleave="hover = null" @wheel.prevent="wheel" @keydown="nudge" @contextmenu.prevent>
      <canvas ref="canvas"></canvas>
      <svg>
        <pattern :id="$attrs.id + '-hatch'" width="8" height="8" patternUnits="userSpaceOnUse" patternTransform="rotate(45)">
          <rect width="8" height="8" fill="#20242866" /><rect width="2" height="8" fill="#d9dde1aa" />
        </pattern>
        <g v-for="shape in drawn" :class="'shape ' + shape.tone" :data-key="shape.key" :transform="shape.turn">
          <path :d="shape.path" stroke="#000a" :stroke-width="shape.look.width + 2"
                :fill="shape.look.hatched ? 'url(#' + $attrs.id + '-hatch)' : 'none'" />
          <path :d="shape.path" :stroke="shape.look.colour" :stroke-width="shape.look.width" :stroke-dasharray="shape.look.dash" />
        </g>
        <path v-for="grip in grips" :d="grip.path" :transform="grip.turn" :data-grip="grip.key" class="grip" :class="{ filled: grip.filled }" />
      </svg>
      <svg class="handles">
        <g v-for="(handle, index) in handles" :data-handle="index" class="handle" :transform="'translate(' + handle.at + ')'">
          <circle r="24" /><rect x="-6" y="-6" width="12" height="12" :rx="handle.turn || handle.split ? 6 : 1" />
        </g>
      </svg>
      <span v-for="one in labels" class="label" :style="{ left: one.x + 'px', top: one.y + 'px', color: one.colour }">{{ one.label }}</span>
      <div v-if="!source" class="empty">{{ emptyText }}</div>
      <div v-if="tiles" class="readout">{{ readout }}</div>
      <div v-if="tiles" class="zoom" @pointerdown.stop>
        <q-btn flat icon="add" :aria-label="words.in" @click="zoomBy(2)" />
        <q-btn flat icon="remove" :aria-label="words.out" @click="zoomBy(0.5)" />
        <q-btn flat icon="fit_screen" :aria-label="words.fit" @click="fit" />
      </div>
    </div>`,
  props: ["source", "shapes", "tool", "selected", "group", "emptyText", "words"],
  emits: ["draw", "edit", "choose"],
  data: () => ({ tiles: null, shown: [], preview: null, view: { x: 0, y: 0, zoom: 1 }, room: [0, 0], hover: null, value: "" }),
  computed: {
    size() {
      return [this.tiles.width, this.tiles.height];
    },
    drawn() {
      if (!this.tiles) return [];
      const shapes = this.shown.map((shape) => (shape.key && shape.key === this.preview?.key ? this.preview : shape));
      return [...shapes, ...(this.preview && !this.preview.key ? [this.preview] : [])].map((shape) => {
        const screen = shape.points.map(this.toScreen);
        const turn = shape.angle_deg ? `rotate(${-shape.angle_deg},${middle(screen)})` : undefined;
        return { ...shape, screen, turn, path: geometry.path(shape, screen), look: geometry.TONES[shape.tone] };
      });
    },
    labels() {
      return geometry.placeLabels(this.drawn, this.room);
    },
    chosen() {
      return this.tool ? undefined : this.drawn.find((shape) => shape.key && shape.key === this.selected);
    },
    // A shape is held by its outline. The chosen one is held anywhere, unless it leaves nothing to pan by.
    grips() {
      if (this.tool) return [];
      const grips = this.drawn.filter((shape) => shape.key && shape.kind !== "point");
      const [left, top, right, bottom] = this.chosen ? geometry.bounds(this.chosen, this.chosen.screen) : [];
      const inside = right - left < this.room[0] && bottom - top < this.room[1] ? [{ ...this.chosen, filled: true }] : [];
      return [...inside, ...grips, ...this.drawn.filter((shape) => shape.key && shape.kind === "point")];
    },
    handles() {
      return this.chosen ? geometry.handles(this.chosen, this.chosen.screen) : [];
    },
    readout() {
      const zoom = `${Math.round(100 * this.view.zoom)}%`;
      if (this.preview?.kind !== "box") return [zoom, this.hover?.join(", "), this.hover && this.value].filter(Boolean).join("  ·  ");
      const [left, top, right, bottom] = geometry.bounds({}, this.preview.points);
      return `${zoom}  ·  ${left + 0.5}, ${top + 0.5}  ·  ${right - left} × ${bottom - top}`;
    },
  },
  watch: {
    shapes() {
      this.take();
    },
    view() {
      this.repaint();
    },
  },
  mounted() {
    Object.assign(this, { pointers: new Map(), fitted: true, observer: new ResizeObserver(this.resized) });
    this.observer.observe(this.$el);
    mounted.add(this);
    this.$nextTick(this.take);
  },
  unmounted() {
    this.observer.disconnect();
    this.tiles?.close();
    mounted.delete(this);
  },
  methods: {
    // Shapes never show over an image that they do not belong to. A live view that outruns the link drops frames.
    async take() {
      if (this.opening) return;
      const { source, shapes } = this;
      if (source?.url !== this.tiles?.url) {
        this.opening = true;
        const [old, tiles] = [this.tiles, source && (await Tiles.open(source, this.repaint))];
        this.opening = false;
        if (!mounted.has(this)) return tiles?.close();
        this.tiles = tiles && Vue.markRaw(tiles);
        old?.close();
        if (tiles && (old?.width !== tiles.width || old?.height !== tiles.height)) this.fit();
        this.paint();
      }
      this.shown = shapes;
      if (!this.drag) this.preview = null;
      if (this.shapes !== shapes) this.take();
      else if (this.tiles && this.wanted) this.zoomTo(...this.wanted);
    },
    resized() {
      this.room = [this.$el.clientWidth, this.$el.clientHeight];
      if (this.fitted) this.fit();
      this.paint();
    },
    repaint() {
      this.frame ??= requestAnimationFrame(this.paint);
    },
    paint() {
      const [canvas, ratio] = [this.$refs.canvas, window.devicePixelRatio];
      this.frame = null;
      if (!canvas) return;
      [canvas.width, canvas.height] = this.room.map((side) => Math.round(side * ratio));
      const { x, y, zoom } = this.view;
      this.tiles?.paint(canvas.getContext("2d"), { x: x * ratio, y: y * ratio, zoom: zoom * ratio });
    },

    toScreen([x, y]) {
      return [this.view.x + (x + 0.5) * this.view.zoom, this.view.y + (y + 0.5) * this.view.zoom];
    },
    toImage([x, y]) {
      return [(x - this.view.x) / this.view.zoom - 0.5, (y - this.view.y) / this.view.zoom - 0.5];
    },
    // Put that point of the image at that place on screen, but never so that the image leaves the middle.
    look(point, place, wanted) {
      const whole = Math.min(this.room[0] / this.size[0], this.room[1] / this.size[1]);
      if (!whole) return;
      const zoom = Math.max(whole, Math.min(MOST_ZOOM, wanted));
      const [x, y] = this.room.map((side, axis) => {
        const [origin, extent] = [place[axis] - (point[axis] + 0.5) * zoom, this.size[axis] * zoom];
        return zoom === whole ? (side - extent) / 2 : Math.min(side / 2, Math.max(side / 2 - extent, origin));
      });
      for (const other of mounted) {
        if (other === this || (this.group && other.group === this.group)) {
          Object.assign(other, { view: { x, y, zoom }, fitted: zoom === whole });
        }
      }
    },
    fit() {
      if (this.tiles) this.look([0, 0], [0, 0], 0);
    },
    zoomBy(factor, place = this.room.map((side) => side / 2)) {
      this.look(this.toImage(place), place, this.view.zoom * factor);
    },
    zoomTo(x, y, width, height) {
      this.wanted = this.tiles && !this.opening ? null : [x, y, width, height];
      if (this.wanted) return;
      const zoom = 0.7 * Math.min(this.room[0] / width, this.room[1] / height);
      this.look([x + (width - 1) / 2, y + (height - 1) / 2], this.room.map((side) => side / 2), zoom);
    },

    place(event) {
      const { left, top } = this.$el.getBoundingClientRect();
      return [event.clientX - left, event.clientY - top];
    },
    wheel(event) {
      if (!this.tiles) return;
      this.zoomBy(2 ** (-event.deltaY / (event.deltaMode ? 8 : 240)), this.place(event));
      this.hover = null;
      this.point(this.place(event));
    },
    press(event) {
      if (!this.tiles) return;
      const place = this.place(event);
      this.$el.setPointerCapture(event.pointerId);
      this.pointers.set(event.pointerId, place);
      this.point(place);
      this.preview = null; // a second finger calls off what the first began
      this.drag = { place, from: this.toImage(place), moved: this.pointers.size > 1 || event.button > 0 };
      if (this.drag.moved) return;
      const handle = this.handles[event.target.closest("[data-handle]")?.dataset.handle];
      const key = handle ? this.selected : event.target.dataset.grip;
      if (this.tool) this.drag.tool = this.tool;
      else if (key) Object.assign(this.drag, { shape: this.shown.find((one) => one.key === key), handle: handle ?? {} });
      this.drag.inside = event.target.classList.contains("filled");
    },
    move(event) {
      if (!this.tiles) return;
      const [place, drag] = [this.place(event), this.drag];
      if (!this.pointers.has(event.pointerId)) return this.point(place);
      drag.moved ||= geometry.distance(place, drag.place) > TAP_PX;
      if (!drag.moved) return;
      const before = [...this.pointers.values()];
      const now = [...this.pointers.set(event.pointerId, place).values()];
      const at = this.toImage(place);
      if (drag.tool) {
        const ends = (drag.tool === "point" ? [at] : [drag.from, at]).map((p) => geometry.snapped(drag.tool, p, this.size));
        this.preview = { kind: drag.tool, points: ends, tone: "plain" };
      } else if (drag.shape) {
        this.preview = geometry.dragged(drag.shape, drag.handle, drag.from, at, this.size);
      } else {
        const spread = now.length > 1 ? geometry.distance(...now) / (geometry.distance(...before) || 1) : 1;
        this.look(this.toImage(middle(before)), middle(now), this.view.zoom * spread);
      }
    },
    release(event) {
      if (!this.pointers.delete(event.pointerId) || this.pointers.size) return;
      const { drag, preview } = this;
      this.drag = null;
      if (event.type === "pointercancel" || (preview && !geometry.hasExtent(preview))) this.preview = null;
      else if (preview) this.report();
      else if (drag.moved) return;
      else if (drag.tool === "point") this.$emit("draw", { points: [geometry.snapped("point", drag.from, this.size)] });
      else if (!drag.tool) {
        this.$emit("choose", { key: (!drag.inside && drag.shape?.key) || geometry.smallestAround(this.shown, drag.from) });
      }
    },
    nudge(event) {
      if (!this.chosen || !ARROWS[event.key]) return;
      event.preventDefault();
      const by = ARROWS[event.key].map((step) => step * (event.shiftKey ? 10 : 1));
      this.preview = geometry.dragged(this.chosen, {}, [0, 0], by, this.size);
      this.report();
    },
    report() {
      const { key, points, angle_deg } = this.preview;
      this.$emit(key ? "edit" : "draw", { key, points, angle_deg });
    },
    // Where the pointer is, and once single pixels show, what the sensor measured there.
    point(place) {
      const [x, y] = this.toImage(place).map(Math.round);
      const hover = x >= 0 && y >= 0 && x < this.size[0] && y < this.size[1] ? [x + 0, y + 0] : null;
      if (String(hover) === String(this.hover)) return;
      [this.hover, this.value] = [hover, ""];
      clearTimeout(this.asking);
      if (!hover || this.view.zoom < 2) return;
      this.asking = setTimeout(async () => {
        const value = await this.tiles?.value(...hover);
        if (String(hover) === String(this.hover)) this.value = value;
      }, 80);
    },
  },
};
