// Shows a lost connection, and tells the server that a person is at the page.
// The server beats four times a second. Silence is judged here, as a dead link can bring no news of itself.
(() => {
  const SILENCE_MS = 1300;
  const FIRST_BEAT_MS = 5000;
  const TOUCH_MS = 1000;
  const LEAVING_MS = 60000; // the longest that the next page may take
  let due = performance.now() + FIRST_BEAT_MS;
  let beat = { time: null, controller: true };
  let touched = -Infinity;
  let left = -Infinity;

  function judge() {
    const lost = performance.now() > due ? "hmi" : beat.controller ? "" : "controller";
    if (document.body.dataset.lost !== lost) document.body.dataset.lost = lost;
  }

  function attach() {
    const socket = window.socket;
    if (!socket) return setTimeout(attach, 10);
    socket.on("beat", (news) => {
      beat = news;
      due = performance.now() + SILENCE_MS;
      document.body.dataset.ready = "";
      judge();
    });
    socket.on("disconnect", () => (due = Math.min(due, performance.now() + 300))); // not at once: it may be leaving
    socket.io.reconnectionDelayMax(2000);
    // NiceGUI reloads when connecting times out. With the cable out, that leaves the panel on the browser's error page.
    const hearers = [...socket.listeners("connect_error")];
    socket.off("connect_error").on("connect_error", (error) => error.message === "timeout" || hearers.forEach((hear) => hear(error)));
    // Each message says how fresh the page was, so that the server can refuse a press that comes late.
    const emit = socket.emit.bind(socket);
    socket.emit = (name, message, ...rest) => emit(name, { ...message, beat: beat.time }, ...rest);
  }

  function touch() {
    if (!window.did_handshake || performance.now() - touched < TOUCH_MS) return;
    touched = performance.now();
    window.socket.emit("touch", { client_id: window.clientId });
  }

  attach();
  setInterval(judge, 100);
  for (const type of ["pointerdown", "keydown", "input", "wheel"]) {
    addEventListener(type, touch, { capture: true, passive: true });
  }
  addEventListener("beforeunload", () => (left = performance.now()));
  addEventListener("pageshow", (event) => event.persisted && location.reload()); // Back must not show an old page

  window.station = {
    detour: (path) => location.assign(`${path}?next=${encodeURIComponent(location.pathname + location.search)}`),
    back: (path) => (document.referrer.startsWith(location.origin) && history.length > 1 ? history.back() : location.assign(path)),
    // A reload would cancel a navigation that is under way, such as the one that signs out.
    reload: () => (performance.now() - left < LEAVING_MS ? setTimeout(station.reload, 1000) : location.reload()),
    signOut() {
      const form = Object.assign(document.createElement("form"), { method: "post", action: "/sign-out" });
      document.body.appendChild(form).submit();
    },
  };
})();
