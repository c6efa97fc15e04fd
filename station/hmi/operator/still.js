// A picture and the outlines on it, which change in one step. The inner SVG clips them to the picture.
export default {
  props: ["photo"],
  data: () => ({ width: 1, height: 1 }),
  mounted() {
    this.sizes = new ResizeObserver(([{ contentRect }]) => {
      this.width = contentRect.width || 1;
      this.height = contentRect.height || 1;
    });
    this.sizes.observe(this.$el);
  },
  unmounted() {
    this.sizes.disconnect();
  },
  computed: {
    unit() {
      // Pixels of the frame to one of the screen.
      return Math.max(this.photo.box[2] / this.width, this.photo.box[3] / this.height);
    },
    labels() {
      if (this.width < 300) return [];
      const [left, top, wide, high] = this.photo.box;
      const line = 24 * this.unit;
      const placed = [];
      for (const shape of this.photo.shapes.filter((shape) => shape.label)) {
        const [x, y] = shape.points.reduce((a, b) => (b[0] > a[0] ? b : a));
        const room = 11 * this.unit * shape.label.length;
        const label = { ...shape, x: Math.max(left, Math.min(x + line / 3, left + wide - room)) };
        label.y = Math.min(Math.max(y, top + line), top + high - line / 3);
        while (placed.some((other) => Math.abs(other.y - label.y) < line && Math.abs(other.x - label.x) < room)) label.y += line;
        placed.push(label);
      }
      return placed;
    },
  },
  template: `
    <div class="still">
      <template v-if="photo">
        <img :src="photo.url" decoding="sync" alt="" />
        <svg :viewBox="photo.box.join(' ')">
         <svg :x="photo.box[0]" :y="photo.box[1]" :width="photo.box[2]" :height="photo.box[3]" :viewBox="photo.box.join(' ')">
          <component v-for="shape in photo.shapes" :is="shape.closed ? 'polygon' : 'polyline'"
            :class="shape.tone" :points="shape.points.join(' ')" />
          <text v-for="label in labels" :class="label.tone" :x="label.x" :y="label.y"
            :font-size="20 * unit" :stroke-width="4 * unit">{{ label.label }}</text>
         </svg>
        </svg>
        <span v-if="photo.name">{{ photo.name }}</span>
      </template>
    </div>`,
};
