//! The client for Open-Meteo's geocoding and forecast services.

use std::time::Duration;

use mcp_runtime::prelude::*;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use ureq::tls::{RootCerts, TlsConfig};
use url::Url;

use crate::forecast::{CREDIT, Current, Day, Forecast, Place, Unit, Units, conditions};

const TIMEOUT: Duration = Duration::from_secs(10);
const LARGEST_REPLY: u64 = 1 << 20;

pub struct OpenMeteo {
    agent: ureq::Agent,
    geocoding: Url,
    forecast: Url,
    key: Option<String>,
}

impl OpenMeteo {
    pub fn from_environment() -> Result<Self> {
        let setting = |name: &str| {
            Some(std::env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
        };
        let key = setting("OPEN_METEO_API_KEY");
        let tier = if key.is_some() { "customer-" } else { "" };
        let endpoint = |name: &str, host: &str, path: &str| {
            let base =
                setting(name).unwrap_or_else(|| format!("https://{tier}{host}.open-meteo.com"));
            let url = Url::parse(&format!("{}/v1/{path}", base.trim_end_matches('/'))).ok();
            url.filter(|url| ["http", "https"].contains(&url.scheme()) && url.query().is_none())
                .ok_or_else(|| {
                    format!("{name} must be a base URL such as https://{host}.open-meteo.com")
                })
        };
        let config = ureq::Agent::config_builder()
            .timeout_global(Some(TIMEOUT))
            .http_status_as_error(false)
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build());
        Ok(Self {
            agent: config.build().into(),
            geocoding: endpoint("OPEN_METEO_GEOCODING_URL", "geocoding-api", "search")?,
            forecast: endpoint("OPEN_METEO_FORECAST_URL", "api", "forecast")?,
            key,
        })
    }

    /// The service's best match for `city`.
    pub fn find(&self, city: &str) -> Result<Place> {
        // Some versions apply the count before a qualifier such as ", Texas", so 1 would miss.
        let Places { results } = self.get(&self.geocoding, &[("name", city), ("count", "10")])?;
        let Some(Found { name, admin1, country, latitude, longitude }) = results.into_iter().next()
        else {
            return Err(format!("Open-Meteo knows no place called {city:?}. Check the spelling, or try the city's name alone.").into());
        };
        Ok(Place { name, region: admin1, country, latitude, longitude })
    }

    pub fn forecast(&self, place: Place, days: u8, unit: Unit) -> Result<Forecast> {
        let (names, symbols) = match unit {
            Unit::Celsius => (["celsius", "kmh", "mm"], ["°C", "km/h", "mm"]),
            Unit::Fahrenheit => (["fahrenheit", "mph", "inch"], ["°F", "mph", "in"]),
        };
        // More than ten variables would count as more than one call.
        let query = [
            ("latitude", &*place.latitude.to_string()),
            ("longitude", &place.longitude.to_string()),
            ("current", "weather_code,temperature_2m,relative_humidity_2m,wind_speed_10m"),
            (
                "daily",
                "weather_code,temperature_2m_min,temperature_2m_max,precipitation_sum,precipitation_probability_max",
            ),
            ("timezone", "auto"),
            ("forecast_days", &days.to_string()),
            ("temperature_unit", names[0]),
            ("wind_speed_unit", names[1]),
            ("precipitation_unit", names[2]),
        ];
        let Reply { timezone, current, daily } = self.get(&self.forecast, &query)?;
        let day = |(nth, date): (usize, &String)| {
            let of = |column: &[Option<f64>]| column.get(nth).copied().flatten().map(unsigned_zero);
            Day {
                date: date.clone(),
                conditions: of(&daily.weather_code).map(conditions),
                temperature_min: of(&daily.temperature_2m_min),
                temperature_max: of(&daily.temperature_2m_max),
                precipitation: of(&daily.precipitation_sum),
                precipitation_probability: of(&daily.precipitation_probability_max),
            }
        };
        let [temperature, wind_speed, precipitation] = symbols.map(String::from);
        Ok(Forecast {
            place,
            timezone,
            units: Units { temperature, wind_speed, precipitation },
            current: Current {
                time: current.time,
                conditions: current.weather_code.map(conditions),
                temperature: current.temperature_2m.map(unsigned_zero),
                humidity: current.relative_humidity_2m,
                wind_speed: current.wind_speed_10m,
            },
            daily: daily.time.iter().take(days.into()).enumerate().map(day).collect(),
            credit: CREDIT.into(),
        })
    }

    fn get<T: DeserializeOwned>(&self, url: &Url, query: &[(&str, &str)]) -> Result<T, String> {
        let key = self.key.as_deref();
        let request = self
            .agent
            .get(url.as_str())
            .query_pairs(query.iter().copied().chain(key.map(|key| ("apikey", key))));
        // The runtime takes the key out of an error, since its variable has a telling name. It could
        // not recognize a part of one, so a long error is cut between words.
        exchange(request).map_err(|error| error.split(' ').take(80).collect::<Vec<_>>().join(" "))
    }
}

/// The service rounds -0.04 to -0.0, which would print with its sign.
fn unsigned_zero(value: f64) -> f64 {
    value + 0.0
}

fn exchange<T: DeserializeOwned>(
    request: ureq::RequestBuilder<ureq::typestate::WithoutBody>,
) -> Result<T, String> {
    let failed = |error| match error {
        ureq::Error::Timeout(_) => {
            format!("Open-Meteo did not answer within {} s. Try again later.", TIMEOUT.as_secs())
        }
        error => format!("Could not get an answer from Open-Meteo: {error}."),
    };
    let mut response = request.call().map_err(failed)?;
    let body =
        response.body_mut().with_config().limit(LARGEST_REPLY).read_to_vec().map_err(failed)?;
    let advice = match response.status().as_u16() {
        200 => {
            return serde_json::from_slice(&body)
                .map_err(|error| format!("Open-Meteo's reply was not as documented: {error}."));
        }
        429 => "Its limit on calls has been reached; wait before trying again.",
        500.. => "It is overloaded or down; try again later.",
        _ => "It refused the request.",
    };
    let reason =
        serde_json::from_slice(&body).map(|Refusal { reason }| format!(" It said: {reason}"));
    Err(format!(
        "Open-Meteo answered HTTP {}. {advice}{}",
        response.status().as_u16(),
        reason.unwrap_or_default()
    ))
}

#[derive(Deserialize)]
struct Refusal {
    reason: String,
}

/// Geocoding leaves out whatever is empty or zero, even `results` and a coordinate.
#[derive(Deserialize)]
struct Places {
    #[serde(default)]
    results: Vec<Found>,
}

#[derive(Deserialize)]
struct Found {
    name: String,
    admin1: Option<String>,
    country: Option<String>,
    #[serde(default)]
    latitude: f64,
    #[serde(default)]
    longitude: f64,
}

#[derive(Deserialize)]
struct Reply {
    timezone: Option<String>,
    current: Now,
    daily: Columns,
}

#[derive(Deserialize)]
struct Now {
    time: Option<String>,
    weather_code: Option<f64>,
    temperature_2m: Option<f64>,
    relative_humidity_2m: Option<f64>,
    wind_speed_10m: Option<f64>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Columns {
    time: Vec<String>,
    weather_code: Vec<Option<f64>>,
    temperature_2m_min: Vec<Option<f64>>,
    temperature_2m_max: Vec<Option<f64>>,
    precipitation_sum: Vec<Option<f64>>,
    precipitation_probability_max: Vec<Option<f64>>,
}
