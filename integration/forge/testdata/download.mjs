// Prints a file and an unpacked archive, as fetch gets them.
import { once } from "node:events";
import http from "node:http";
import tls from "node:tls";
import { gunzipSync } from "node:zlib";

const connect = tls.connect;

// fetch ignores https_proxy, so it is handed a connection through the proxy.
async function get(url) {
  const tunnel = http.request(process.env.https_proxy, { method: "CONNECT", path: `${new URL(url).host}:443` }).end();
  const [, socket] = await once(tunnel, "connect");
  tls.connect = (options) => connect({ ...options, socket });
  const response = await fetch(url);
  return Buffer.from(await response.arrayBuffer());
}

const [file, archive] = process.argv.slice(2);
const got = Buffer.concat([await get(file), gunzipSync(await get(archive))]);
process.stdout.write(got, () => process.exit());
