// Carries a client's bytes: libroam says which connection it wants, and this keeps that one open.

/** @typedef {import("./types").Connect} Connect */

/** The gateway that served this page. */
export function ownGateway() {
  return `${location.protocol === "https:" ? "wss" : "ws"}://${location.host}/`;
}

/** @type {Connect} */
export function connectWebSocket(address, listener) {
  const socket = new WebSocket(address.includes("://") ? address : `ws://${address}/`);
  socket.binaryType = "arraybuffer";
  // Browsers do not say why a connection failed.
  let failure = `cannot reach ${address}`;
  socket.onopen = () => {
    failure = `the connection to ${address} closed`;
    listener.opened();
  };
  socket.onmessage = ({ data }) => listener.received(new Uint8Array(data));
  socket.onclose = () => listener.closed(failure);
  return socket;
}

export class Link {
  /**
   * @param {import("./heap").Heap} heap
   * @param {number} client
   * @param {Connect} connect
   * @param {() => void} onReceive
   */
  constructor(heap, client, connect, onReceive) {
    this.heap = heap;
    this.client = client;
    this.connect = connect;
    this.onReceive = onReceive;
    this.number = 0;
    /** @type {import("./types").Connection | null} */
    this.connection = null;
  }

  // After each update.
  serve() {
    const { heap, client } = this;
    const link = heap.read("link", heap.library.roam_client_link(client));
    if (link.number !== this.number) {
      this.close();
      this.number = link.number;
      if (link.number) this.open(link.address);
    }
    if (!this.connection || !link.outputSize) return;
    this.connection.send(heap.copy(link.output, link.outputSize));
    heap.library.roam_client_link_sent(client, link.outputSize);
  }

  /** @param {string} address */
  open(address) {
    const { heap, client, number } = this;
    const { library } = heap;
    /** @type {(report: () => void) => void} */
    const whileWanted = (report) => {
      if (this.number === number) heap.scope(report);
    };
    /** @type {import("./types").Listener} */
    const listener = {
      opened: () => whileWanted(() => library.roam_client_link_opened(client)),
      received: (bytes) => whileWanted(() => {
        library.roam_client_link_received(client, heap.putBytes(bytes), bytes.length);
        this.onReceive();
      }),
      closed: (why) => whileWanted(() => {
        library.roam_client_link_closed(client, heap.putText(why));
      }),
    };
    try {
      this.connection = this.connect(address, listener);
    } catch (error) {
      listener.closed(error instanceof Error ? error.message : String(error));
    }
  }

  close() {
    const { connection } = this;
    this.connection = null;
    this.number = 0;
    if (connection) connection.close();
  }
}
