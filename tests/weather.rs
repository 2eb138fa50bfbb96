//! The `weather` example, against a mock of Open-Meteo on loopback.

mod support;

use std::process::Command;

use serde_json::{Value, json};
use support::{MODERN, Mock, MockReply, PATIENCE, Wire, example, text};

fn command(geocoding: &str, forecast: &str) -> Command {
    let mut command = example("weather");
    command.env("OPEN_METEO_GEOCODING_URL", geocoding).env("OPEN_METEO_FORECAST_URL", forecast);
    command.env_remove("OPEN_METEO_API_KEY");
    command
}

fn connect(mock: &Mock) -> Wire {
    Wire::spawn(&mut command(&mock.url, &mock.url)).open(MODERN)
}

fn places() -> Value {
    json!({"results": [
        {"name": "Paris", "admin1": "Île-de-France", "country": "France", "latitude": 48.85, "longitude": 2.35},
        {"name": "Paris", "admin1": "Texas", "latitude": 33.66, "longitude": -95.56},
    ]})
}

fn forecast() -> Value {
    json!({
        "timezone": "Europe/Paris",
        "current": {"time": "2027-01-02T09:00", "weather_code": 3, "temperature_2m": -1.5, "relative_humidity_2m": 80, "wind_speed_10m": null},
        "daily": {
            "time": ["2027-01-02", "2027-01-03", "2027-01-04"],
            "weather_code": [71, 42, null],
            "temperature_2m_min": [-3.0, null, null],
            "temperature_2m_max": [0.5, -0.0, null],
            "precipitation_sum": [1.2, 0.0, null],
            "precipitation_probability_max": [90],
        },
    })
}

fn service(places: Value) -> Mock {
    Mock::start(move |request| {
        MockReply::new(
            200,
            if request.target.contains("/v1/search?") { places.clone() } else { forecast() },
        )
    })
}

/// A parameter of the mock's `nth` request.
fn asked(mock: &Mock, nth: usize, key: &str) -> Option<String> {
    let url = url::Url::parse(&format!("{}{}", mock.url, mock.requests()[nth].target)).unwrap();
    url.query_pairs().find(|(name, _)| name == key).map(|(_, value)| value.into())
}

#[track_caller]
fn failure(wire: &mut Wire) -> String {
    let result = wire.call("get_forecast", json!({"city": "Paris"}));
    assert_eq!(result["isError"], true, "{result}");
    text(&result).to_owned()
}

#[test]
fn a_forecast_names_its_place_leaves_gaps_empty_and_gives_credit() {
    let mock = service(places());
    let result = connect(&mock).call("get_forecast", json!({"city": "Paris"}));
    assert_eq!(
        text(&result),
        "Weather for Paris, Île-de-France, France (48.85, 2.35)\n\
         Now (2027-01-02T09:00 local time): overcast, -1.5 °C, humidity 80%\n\
         2027-01-02: slight snow, low -3 °C, high 0.5 °C, precipitation 1.2 mm, chance of precipitation 90%\n\
         2027-01-03: WMO weather code 42, high 0 °C, precipitation 0 mm\n\
         2027-01-04: no data\n\
         Weather data by Open-Meteo (https://open-meteo.com/), CC BY 4.0; places from GeoNames."
    );
    let data = &result["structuredContent"];
    assert_eq!(
        json!([
            data["current"]["temperature"],
            data["daily"][1]["temperature_min"],
            data["place"]["country"]
        ]),
        json!([-1.5, null, "France"])
    );
    let sent = ["latitude", "longitude", "forecast_days", "temperature_unit", "timezone"]
        .map(|key| asked(&mock, 1, key).unwrap());
    assert_eq!(sent, ["48.85", "2.35", "3", "celsius", "auto"]);
    assert_eq!(asked(&mock, 1, "apikey"), None);
}

#[test]
fn arguments_reach_the_service_as_text() {
    let mock = service(json!({"results": [{"name": "Greenwich", "latitude": 51.48}]}));
    let city = "São Paulo&count=1#/../+";
    let result =
        connect(&mock).call("get_forecast", json!({"city": city, "days": 1, "unit": "fahrenheit"}));
    assert_eq!([asked(&mock, 0, "name").unwrap(), asked(&mock, 0, "count").unwrap()], [city, "10"]);
    assert_eq!(
        ["longitude", "forecast_days", "temperature_unit"].map(|key| asked(&mock, 1, key).unwrap()),
        ["0", "1", "fahrenheit"]
    );
    assert!(text(&result).contains("-1.5 °F"), "{result}");
}

#[test]
fn bad_arguments_never_reach_the_service() {
    let mock = service(places());
    let mut wire = connect(&mock);
    for arguments in [
        json!({"city": ""}),
        json!({"city": " \t "}),
        json!({"city": "Paris", "days": 0}),
        json!({"city": "Paris", "days": 17}),
        json!({"city": "Paris", "unit": "kelvin"}),
    ] {
        assert_eq!(wire.call("get_forecast", arguments)["isError"], true);
    }
    assert!(mock.requests().is_empty());
}

#[test]
fn an_unknown_city_is_an_error() {
    for places in [json!({"generationtime_ms": 0.5}), json!({"results": []})] {
        assert!(failure(&mut connect(&service(places))).contains("no place called \"Paris\""));
    }
}

#[test]
fn a_failure_gives_its_cause_and_never_the_key() {
    let reason = json!({"error": true, "reason": "Bad key s3cret"}).to_string();
    for (status, body, cause) in [
        (400, reason.clone(), "HTTP 400. It refused the request. It said: Bad key [redacted]"),
        (429, reason, "HTTP 429. Its limit on calls has been reached"),
        (503, "<html>".into(), "HTTP 503. It is overloaded"),
        (200, "<html>".into(), "not as documented"),
        (200, " ".repeat(2 << 20), "Could not get an answer"),
    ] {
        let (geocoding, broken) =
            (service(places()), Mock::start(move |_| MockReply::new(status, &body)));
        let mut command = command(&format!("{}/under/", geocoding.url), &broken.url);
        let message =
            failure(&mut Wire::spawn(command.env("OPEN_METEO_API_KEY", "s3cret")).open(MODERN));
        assert!(message.contains(cause) && !message.contains("s3cret"), "{message}");
        assert!(geocoding.requests()[0].target.starts_with("/under/v1/search?"));
        assert_eq!(asked(&broken, 0, "apikey").unwrap(), "s3cret");
    }
}

#[test]
fn an_echoed_key_is_hidden_however_it_is_encoded_or_cut() {
    let mock = Mock::start(|request| {
        let reason = format!("{} k%2by/s3cret%3D {}", request.target, "k+y/s3cret= ".repeat(99));
        MockReply::new(400, json!({"reason": reason}))
    });
    let mut command = command(&mock.url, &mock.url);
    let message =
        failure(&mut Wire::spawn(command.env("OPEN_METEO_API_KEY", "k+y/s3cret=")).open(MODERN));
    assert!(
        message.contains("apikey=[redacted] [redacted]") && !message.contains("s3"),
        "{message}"
    );
}

#[test]
fn a_silent_service_times_out_and_holds_up_nothing() {
    let mock = Mock::start(|_| MockReply::new(200, places()).after(PATIENCE));
    let mut wire = connect(&mock);
    let slow =
        wire.start("tools/call", json!({"name": "get_forecast", "arguments": {"city": "Paris"}}));
    wire.result("tools/list", json!({}));
    assert!(wire.notices.is_empty());
    assert!(text(&wire.reply_to(&slow)["result"]).contains("did not answer within 10 s"));
}

#[test]
fn a_bad_base_url_stops_the_server_and_is_named() {
    let mock = service(places());
    let (status, stderr) = Wire::spawn(&mut command(&mock.url, "not a URL")).finish();
    assert!(
        !status.success() && stderr.contains("OPEN_METEO_FORECAST_URL must be a base URL"),
        "{stderr}"
    );
}
