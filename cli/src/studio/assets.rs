//! The page's files, inside the binary.

macro_rules! files {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("../../web/page/", $name)))),*] };
}

const FILES: &[(&str, &str)] = files![
    "api.js",
    "app.js",
    "case-list.js",
    "chart.js",
    "colour-bar.js",
    "colours.js",
    "contrast.js",
    "dom.js",
    "frame.js",
    "history.js",
    "icon.svg",
    "index.html",
    "legend.js",
    "main.js",
    "pane.js",
    "parts.js",
    "print.js",
    "raster.js",
    "shape-pane.js",
    "slice-pane.js",
    "style.css",
    "vectors.js",
    "views/export-report.js",
    "views/export.js",
    "views/landmark-list.js",
    "views/landmark.js",
    "views/modes.js",
    "views/orient.js",
    "views/outline-editor.js",
    "views/point-files.js",
    "views/point-profile.js",
    "views/scatter.js",
    "views/settings.js",
    "views/sliders.js",
    "views/specimen-pair.js",
    "views/specimen-pane.js",
    "views/stats.js",
    "views/stepper.js",
    "views/surface.js",
    "views/viewer.js",
    "volume.js",
    "work.js",
];

/// The media type and the text of the file at a URL's path.
pub fn find(path: &str) -> Option<(&'static str, &'static str)> {
    let name = if path == "/" { "index.html" } else { path.strip_prefix('/')? };
    let media = match name.rsplit_once('.')?.1 {
        "html" => "text/html; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "svg" => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    FILES.iter().find(|file| file.0 == name).map(|file| (media, file.1))
}
