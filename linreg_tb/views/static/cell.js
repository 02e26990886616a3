// Starts the page in a notebook. views/notebook.py puts this in a frame, with a call to `lend` or `show`.

const channel = new BroadcastChannel("linreg-tb plotly"); // to the other frames of the notebook

/** Gives this copy of plotly to the frames that are waiting, and to those that ask later. */
export function lend(plotly) {
  channel.onmessage = ({ data }) => data.wanted && channel.postMessage({ plotly });
  channel.postMessage({ plotly });
}

/** Until there is a copy of plotly, the frame is empty, and the still picture under it shows. */
export async function show(page, ownPlotly) {
  const [script, markup] = await Promise.all([ownPlotly ?? (await borrowed()), page].map(unzipped));
  channel.close();
  document.write("<!DOCTYPE html><head>"); // this empties the document, to which plotly then adds its styles
  document.head.append(Object.assign(document.createElement("script"), { text: script }));
  document.write(markup);
  document.close();
}

function borrowed() {
  return new Promise((resolve) => {
    channel.onmessage = ({ data }) => data.plotly && resolve(data.plotly);
    channel.postMessage({ wanted: true });
  });
}

function unzipped(base64) {
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}
