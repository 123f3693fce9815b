use serde_json::json;

use crate::support::{preview, read, survives_damage};

#[tokio::test]
async fn a_notebook_gives_its_cells_and_their_outputs() {
    let table = "<style>td {}</style><table><tr><th>kg</th></tr><tr><td>3</td></tr></table>";
    let outputs = json!([
        {"output_type": "stream", "text": ["10%\r100%\n", "\u{1b}[31mdone\u{1b}[0m\n"]},
        {"output_type": "execute_result", "data": {"text/plain": "kg 3", "text/html": [table]}},
        {"output_type": "display_data", "data": {"image/gif": "R0lG\nODlh", "text/plain": "<Figure>"}},
        {"output_type": "error", "ename": "KeyError", "evalue": "'x'", "traceback": []},
    ]);
    let notebook = json!({
        "cells": [
            {"cell_type": "markdown", "source": ["# Plots\n", "By weight"]},
            {"cell_type": "code", "source": "show()", "execution_count": 7, "outputs": outputs},
            {"cell_type": "code", "source": ["x = 1"], "execution_count": null, "outputs": []},
        ],
        "metadata": {"language_info": {"name": "python"}},
        "nbformat": 4,
    })
    .to_string();
    let document = preview("download", &notebook).await;
    let expected = "[cell 1]\n# Plots\nBy weight\n\n[cell 2, In [7]]\n```python\nshow()\n```\n\
        Output:\n```\n100%\ndone\n```\nOutput:\n| kg |\n|---|\n| 3 |\nOutput:\n![](output.gif)\n\
        Output:\n```\nKeyError: 'x'\n```\n\n[cell 3, not run]\n```python\nx = 1\n```";
    assert_eq!((&*document.markdown, document.media.len()), (expected, 1));
    assert_eq!(read("old.ipynb", r#"{"worksheets": [], "nbformat": 3}"#).await.format, "json");
    survives_damage("a.ipynb", notebook.as_bytes(), 50).await;
}
