// Runs Netling's own Python under Pyodide, off the page's thread. Its first message is the catalog, and each later
// one the reply to a command.

// The host is always asked whether a file has changed, or a site that was written again would keep its old table.
async function fetched(address) {
  const response = await fetch(address, { cache: "no-cache" });
  if (!response.ok) throw new Error(`${address} gave ${response.status}`);
  return response;
}

const bytesOf = async (address) => (await fetched(address)).arrayBuffer();

async function boot({ pyodide: address, numpy }) {
  const indexURL = new URL(address, import.meta.url).href;
  const { loadPyodide } = await import(`${indexURL}pyodide.mjs`);
  // Pyodide's lock file names the NumPy on its CDN. A site's own wheel is only unpacked, which is quicker.
  const [pyodide, ...archives] = await Promise.all([
    loadPyodide({ indexURL, packages: numpy ? [] : ["numpy"] }),
    bytesOf("netling.zip"),
    ...(numpy ? [bytesOf(indexURL + numpy)] : []),
  ]);
  const extractDir = pyodide.runPython("import sys, site; sys.dont_write_bytecode = True; site.getsitepackages()[0]");
  for (const archive of archives) pyodide.unpackArchive(archive, "zip", { extractDir });
  return pyodide.pyimport("netling.playground.hosts.worker").start(extractDir);
}

function replyTo(answer, json) {
  try {
    const bytes = answer(json);
    const { buffer } = bytes.toJs();
    bytes.destroy();
    postMessage(buffer, [buffer]);
  } catch (error) {
    console.error(error);
    if (error.name === "PythonError") postMessage({ failure: "Python failed. The browser's console says why." });
    else
      postMessage({ failure: `${error.message}. “Try again” brings back this lesson.`, heading: "Python has stopped" });
  }
}

try {
  const site = await (await fetched("netling-site.json")).json();
  const answer = await boot(site);
  onmessage = ({ data }) => replyTo(answer, data);
  postMessage(site.catalog);
} catch (error) {
  console.error(error);
  const cause = String(error.message).trim().split("\n").at(-1);
  postMessage({
    failure: `This page fetches Pyodide and NumPy, and runs them in your browser. Check the connection. (${cause})`,
    heading: "Python could not be loaded",
  });
}
