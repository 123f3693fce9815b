//! Markdown that a model wrote, as HTML that can load and run nothing.

use maud::{Markup, PreEscaped, html};
use pulldown_cmark::{
    Alignment, CowStr, Event, HeadingLevel, LinkType, Options, Parser, Tag, TagEnd,
};
use sleuth_agent::text;

/// `own_file` gives the address of a file that the text names, if there is such a file.
pub(crate) fn prose(content: &str, own_file: impl Fn(&str) -> Option<String>) -> Markup {
    if !text::is_markdown(content) {
        return html! { div.prose { p { (content) } } };
    }
    // For each open link or picture, what closes it, if anything stands for it.
    let mut open = Vec::new();
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    let events = Parser::new_ext(content, options).filter_map(|event| {
        Some(match event {
            Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
            Event::Start(Tag::HtmlBlock) => Event::Start(Tag::Paragraph),
            Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::Paragraph),
            Event::SoftBreak => Event::HardBreak,
            // Alignment would be an inline style, which the content policy refuses.
            Event::Start(Tag::Table(columns)) => {
                Event::Start(Tag::Table(vec![Alignment::None; columns.len()]))
            }
            Event::Start(Tag::Heading { level, id, classes, attrs }) => {
                Event::Start(Tag::Heading { level: lowered(level), id, classes, attrs })
            }
            Event::End(TagEnd::Heading(level)) => Event::End(TagEnd::Heading(lowered(level))),
            Event::Start(Tag::Image { dest_url, title, id, .. })
                if let Some(address) = own_file(&dest_url) =>
            {
                open.push(Some(TagEnd::Image));
                Event::Start(Tag::Image {
                    link_type: LinkType::Inline,
                    dest_url: address.into(),
                    title,
                    id,
                })
            }
            // A picture on another host becomes a link, since loading it would tell that host.
            Event::Start(
                Tag::Link { dest_url, title, id, .. } | Tag::Image { dest_url, title, id, .. },
            ) => {
                let address = web_address(&dest_url).or_else(|| own_file(&dest_url));
                open.push(address.as_ref().map(|_| TagEnd::Link));
                Event::Start(Tag::Link {
                    link_type: LinkType::Inline,
                    dest_url: CowStr::from(address?),
                    title,
                    id,
                })
            }
            Event::End(TagEnd::Link | TagEnd::Image) => Event::End(open.pop()??),
            other => other,
        })
    });
    let mut written = String::new();
    pulldown_cmark::html::push_html(&mut written, events);
    html! { div.prose { (PreEscaped(written)) } }
}

fn web_address(address: &str) -> Option<String> {
    url::Url::parse(address)
        .ok()
        .filter(|url| ["http", "https"].contains(&url.scheme()))
        .map(String::from)
}

/// The page has its own first heading.
fn lowered(level: HeadingLevel) -> HeadingLevel {
    HeadingLevel::try_from(level as usize + 1).unwrap_or(HeadingLevel::H6)
}

#[cfg(test)]
mod tests {
    use super::prose;

    #[test]
    fn no_text_gives_an_element_or_an_address_of_its_own_choice() {
        let pieces = [
            "<script>",
            "<img src=x>",
            "[a](",
            "![b](",
            "javascript:x",
            "//host/p",
            "data:x",
            ")",
            "\"",
            "<",
            ">",
            "\n",
            "\n\n",
            "`",
            "```",
            "# ",
            "|a|\n|-:|\n",
            "[r]: ",
            "[r]",
            "**",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..3_000 {
            let text: String =
                (0..random.usize(..12)).filter_map(|_| random.choice(pieces)).collect();
            let page = prose(&text, |_| None).into_string();
            for banned in ["<script", "<img", "<a ", " style=\""] {
                assert!(!page.contains(banned), "{text:?} gave {page}");
            }
        }
    }
}
