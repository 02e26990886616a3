declare const Plotly: any; // plotly.min.js, a plain script, makes it
