//! Durations and sizes as people type them.

use std::time::Duration;

/// Longer than any campaign, and short enough that no clock arithmetic overflows.
const LONGEST: Duration = Duration::from_secs(366 * 24 * 3600);

pub fn duration(text: &str) -> Result<Duration, String> {
    let duration = humantime::parse_duration(&text.trim().to_lowercase()).map_err(|_| {
        format!("`{text}` is not a duration; write one such as \"10s\", \"30m\" or \"1h 30m\"")
    })?;
    if duration.is_zero() || duration > LONGEST {
        return Err(format!(
            "`{text}` is out of range; write a duration above zero and under a year"
        ));
    }
    Ok(duration)
}

pub fn memory(text: &str) -> Result<u64, String> {
    let size: bytesize::ByteSize = text
        .trim()
        .parse()
        .map_err(|_| format!("`{text}` is not a size; write one such as \"4GiB\" or \"2500MB\""))?;
    if size < bytesize::ByteSize::mib(16) {
        return Err(format!(
            "`{text}` is too little for any compiler; write a size such as \"4GiB\""
        ));
    }
    Ok(size.as_u64())
}

/// For `#[serde(with)]`: a duration that is stored as people write it, such as "1m 30s".
pub mod duration_text {
    use std::time::Duration;

    pub fn serialize<S: serde::Serializer>(time: &Duration, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(&humantime::format_duration(*time))
    }

    pub fn deserialize<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Duration, D::Error> {
        let text: String = serde::Deserialize::deserialize(input)?;
        super::duration(&text).map_err(serde::de::Error::custom)
    }
}
