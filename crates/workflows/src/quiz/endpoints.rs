//! Decides where an answer goes. A submission carries the secret, so the address must be written
//! on a task page of the chain or named by the user: never in a linked file, and never made up by the model.

use std::cmp::Reverse;

use sleuth_documents::LinkKind;
use url::Url;

use super::chain::Chain;
use super::wording::{Cue, cue, form_cue, is_destination};
use sleuth_session::LoadedDocument;
use sleuth_session::urls::{names_a_file, same_path, urls_in};

pub(super) struct Endpoints {
    page: Url,
    /// On the current page, the clearest first. A file that the page merely links is left out.
    written: Vec<(Url, Cue)>,
    /// Named by the user, or from earlier pages, the likeliest first.
    remembered: Vec<Url>,
    /// These are tried last.
    failed: Vec<Url>,
}

impl Endpoints {
    pub(super) fn new(
        page: &Url,
        loaded: &LoadedDocument,
        chain: &Chain,
        named: Option<&Url>,
    ) -> Self {
        let base = loaded.saved.url.as_ref().unwrap_or(page);
        let text = loaded.own_text();
        let links = &loaded.document.links;
        let is_form =
            |url: &Url| links.iter().any(|link| link.kind == LinkKind::Form && link.url == *url);
        let judged = urls_in(text, Some(base)).into_iter().filter_map(|(place, url)| {
            let (before, after) = (text.split_at(place.start).0, text.split_at(place.end).1);
            let cue = if is_form(&url) { form_cue(after, &url) } else { cue(before, after, &url) };
            // Pages show their own URL for the `url` field, and are no graders for that.
            let is_own = same_path(&url, base) && !is_form(&url) && !is_destination(before, &url);
            (!is_own).then_some((url, cue))
        });
        let mut written: Vec<_> =
            judged.filter(|(url, cue)| *cue > Cue::None || !names_a_file(url)).collect();
        // Where the address led elsewhere, the page that came back is not the chain's own.
        if !stayed_on_site(page, base) {
            written.retain(|(url, _)| url.origin() == page.origin());
        }
        // Any site may have a page called "submit".
        for (_, cue) in written
            .iter_mut()
            .filter(|(url, cue)| *cue == Cue::Named && url.origin() != base.origin())
        {
            *cue = Cue::Posted;
        }
        written.sort_by_key(|(_, cue)| Reverse(*cue));

        let mut known = chain.endpoints.clone();
        known.sort_by_key(|(url, verdicts)| Reverse((url.origin() == page.origin(), *verdicts)));
        Self {
            page: base.clone(),
            written,
            remembered: named
                .cloned()
                .into_iter()
                .chain(known.into_iter().map(|(url, _)| url))
                .collect(),
            failed: chain.failed_endpoints.clone(),
        }
    }

    /// Whether the page, the user or an earlier task has offered a URL for answers.
    pub(super) fn has_likely(&self) -> bool {
        !self.remembered.is_empty() || self.offered(Cue::Named).next().is_some()
    }

    pub(super) fn remember(&mut self, url: Url) {
        self.remembered.push(url);
    }

    /// Whether no answer could ever be sent.
    pub(super) fn is_empty(&self) -> bool {
        self.written.is_empty() && self.remembered.is_empty()
    }

    /// Whether `url` is there to take answers, and so is no evidence to fetch.
    pub(super) fn takes_answers(&self, url: &Url) -> bool {
        self.offered(Cue::Named).chain(&self.remembered).any(|endpoint| same_path(endpoint, url))
    }

    /// The address that answers go to, where that is beyond doubt.
    pub(super) fn certain_url(&self) -> Option<Url> {
        self.offered(Cue::Certain).chain(&self.remembered).next().cloned()
    }

    /// The address that the model named, if the page shows it.
    pub(super) fn shown(&self, named: &str) -> Option<&Url> {
        let named = self.page.join(named.trim().trim_end_matches('.')).ok()?;
        self.offered(Cue::None).find(|url| **url == named && !self.failed.contains(url))
    }

    /// The addresses to try, in order.
    pub(super) fn in_order(&self, chosen: Option<&Url>) -> Vec<Url> {
        let mut order: Vec<Url> = Vec::new();
        for url in chosen.into_iter().chain(self.offered(Cue::Named)).chain(&self.remembered) {
            if !order.contains(url) {
                order.push(url.clone());
            }
        }
        if order.is_empty() {
            let own = self.written.iter().filter(|(_, cue)| *cue >= Cue::Named).map(|(url, _)| url);
            order.extend(self.offered(Cue::Posted).chain(own).next().cloned());
        }
        order.sort_by_key(|url| self.failed.iter().any(|failed| same_path(failed, url)));
        order
    }

    /// The addresses on the page with at least this cue, other than its own.
    fn offered(&self, least: Cue) -> impl Iterator<Item = &Url> {
        let others = self
            .written
            .iter()
            .filter(move |(url, cue)| *cue >= least && !same_path(url, &self.page));
        others.map(|(url, _)| url)
    }
}

/// The same origin, or the same host moved from `http` to `https`.
fn stayed_on_site(asked: &Url, got: &Url) -> bool {
    let usual_ports = asked.port().is_none() && got.port().is_none();
    asked.origin() == got.origin()
        || (got.scheme() == "https" && asked.host() == got.host() && usual_ports)
}
