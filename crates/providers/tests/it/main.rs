#![cfg(test)]

mod clock;
mod cost;
mod fallback;
mod faults;
mod pacing;
mod quota;
mod recordings;
mod refusals;
mod replies;
mod responses;
mod router;
mod sdk;
mod settings;
mod speech;
mod stand_in;
mod wire;
