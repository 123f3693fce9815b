//! Which models follow from which settings.

use sleuth_providers::{Config, KEY_VARIABLES, ModelId, Models};

use crate::stand_in::*;

pub(crate) fn with_keys(variables: &[&str]) -> Config {
    let keys = variables.iter().map(|name| (name.to_string(), format!("key-of-{name}")));
    Config { keys: keys.collect(), ..Config::default() }
}

fn names(models: &Models) -> Vec<String> {
    models.status().into_iter().map(|status| status.name).collect()
}

#[test]
fn a_model_is_named_by_provider_and_id() {
    let names = [
        ("ollama:qwen3:8b", "ollama:qwen3:8b"),
        (" Gemini: g ", "gemini:g"),
        ("hf", "hf:Qwen/Qwen3-32B"),
        ("local", "local"),
        ("local:org/model", "local:org/model"),
    ];
    for (written, shown) in names {
        assert_eq!(id(written).to_string(), shown);
    }
    assert_eq!(
        "gpt-4o".parse::<ModelId>().unwrap_err().to_string(),
        "the model `gpt-4o` names no known provider\nhint: write provider:id; the providers are \
         gemini, hf, openai, anthropic, openrouter, aipipe, ollama, local"
    );
    assert!("gemini:a gemini:b".parse::<ModelId>().is_err());
}

#[test]
fn the_first_key_picks_the_provider() {
    let solver = |at| models(with_keys(&KEY_VARIABLES[at..])).solver().profile().name;
    let providers: Vec<_> =
        (0..=KEY_VARIABLES.len()).map(|at| id(&solver(at)).provider.name()).collect();
    assert_eq!(
        providers,
        [
            "gemini",
            "gemini",
            "hf",
            "openai",
            "openai",
            "anthropic",
            "openrouter",
            "aipipe",
            "local"
        ]
    );
    let mut blank = with_keys(&["HF_TOKEN"]);
    blank.keys.insert("GOOGLE_API_KEY".into(), " ".into());
    let models = models(blank);
    assert!(models.is_local() && models.vision().is_none() && models.speech().is_none());
}

#[test]
fn fallbacks_are_implied_only_when_no_model_is_named() {
    let keys = || with_keys(&["ANTHROPIC_API_KEY", "OPENAI_API_KEY"]);
    let implied = [
        "openai:gpt-5.5",
        "openai:gpt-5.4-mini",
        "anthropic:claude-sonnet-5-6",
        "anthropic:claude-haiku-5-5",
    ];
    assert_eq!(names(&models(keys())), implied);
    assert_eq!(names(&models(Config { model: Some(id("openai:x")), ..keys() })), ["openai:x"]);
    assert_eq!(names(&models(Config { fallbacks: Some(vec![]), ..keys() })), implied[..1]);
}

#[test]
fn geminis_fallbacks_have_a_quota_each_and_end_in_large_ones() {
    let left = models(with_keys(&["GOOGLE_API_KEY"])).calls_left_today().unwrap();
    assert_eq!(
        left.text,
        "Calls left today, if the key is on the free tier: 20 on gemini:gemini-3.8-flash, \
         20 on gemini:gemini-4-hydrogen, 20 on gemini:gemini-3.6-flash, \
         500 on gemini:gemini-3.5-flash-lite, 500 on gemini:gemini-3.1-flash-lite"
    );
    assert_eq!(left.total, Some(1060));
    assert_eq!(models(with_keys(&["OPENAI_API_KEY"])).calls_left_today(), None);
}

#[test]
fn a_hugging_face_key_alone_sets_up_every_purpose() {
    let models = models(with_keys(&["HF_INFERENCE_KEY"]));
    assert_eq!(models.solver().profile().name, "hf:Qwen/Qwen3-32B");
    assert_eq!(models.formatter().profile().name, "hf:Qwen/Qwen3-32B");
    assert_eq!(models.vision().unwrap().profile().name, "hf:Qwen/Qwen3-VL-32B-Instruct");
    assert_eq!(models.speech().unwrap().name(), "hf:openai/whisper-large-v3");
    assert!(!models.solver().profile().sees);
}

#[test]
fn settings_override_what_is_guessed() {
    let config = Config { model: Some(id("ollama:tiny")), ..Config::default() };
    assert!(models(config.clone()).vision().is_none());
    let config = Config {
        vision: Some(true),
        tool_calling: Some(false),
        context_tokens: Some(4096),
        ..config
    };
    let profile = models(config).vision().unwrap().profile();
    assert_eq!((profile.sees, profile.small, profile.context_tokens), (true, true, 4096));
}

#[test]
fn bad_settings_name_their_remedy_and_no_key() {
    let named = |name| Config { model: Some(id(name)), ..Config::default() };
    let cases = [
        (named("gemini:g"), "hint: set GOOGLE_API_KEY"),
        (named("openai:g"), "hint: set OPENAI_API_KEY, or SLEUTH_BASE_URL"),
        (Config { fallbacks: Some(vec![id("hf")]), ..named("ollama") }, "set HF_INFERENCE_KEY"),
        (Config { base_url: Some("localhost:80".into()), ..named("ollama") }, "write it in full"),
        (Config { api_key: Some(format!("{KEY}\nx")), ..named("hf") }, "copy the key again"),
        (Config { api_key: Some(KEY.into()), ..Config::default() }, "set SLEUTH_MODEL"),
        (Config { vision_model: Some(id("local")), ..Config::default() }, "a hosted model"),
        (Config { speech_model: Some("w".into()), ..Config::default() }, "no service is set up"),
    ];
    for (config, expected) in cases {
        let said = format!("{config:?} {}", Models::new(config.clone(), local).err().unwrap());
        assert!(said.contains(expected) && !said.contains(KEY), "{said}");
    }
}

#[tokio::test]
async fn the_address_applies_to_the_provider_that_a_key_picked() {
    let server = StandIn::playing([gemini_says("ok")]).await;
    let base_url = Some(format!(" {}/\r", server.url));
    let models = models(Config { base_url, ..with_keys(&["GEMINI_API_KEY"]) });
    assert_eq!(outcome(ask(&models, &request()).await), "ok");
    assert_eq!(server.asked(), ["gemini-3.8-flash"]);
    assert!(server.seen()[0].headers.contains("x-goog-api-key: key-of-gemini_api_key"));
}

#[tokio::test]
async fn a_server_of_ones_own_needs_no_key_and_all_purposes_share_its_pace() {
    let server = StandIn::playing([says("ok")]).await;
    let models = models(Config {
        api_key: None,
        requests_per_minute: Some(5),
        formatter_model: Some(id("openai:m")),
        ..server.config(&["openai:m"])
    });
    for model in [models.solver(), models.formatter()] {
        assert_eq!(outcome(model.complete(&request(), &|_: sleuth_agent::Event| {}).await), "ok");
    }
    assert!(!server.seen()[0].headers.contains("authorization"));
    let expected = serde_json::json!([{
        "name": "openai:m", "requests_per_minute": 5, "calls_left_this_minute": 3,
        "calls_today": 2, "resting_until": null, "resting_because": null,
    }]);
    let mut status = serde_json::to_value(models.status()).unwrap();
    let last = status[0].as_object_mut().unwrap().remove("last_request").unwrap();
    assert_eq!((status, &last["problem"]), (expected, &serde_json::Value::Null));
}
