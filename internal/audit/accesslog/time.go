package accesslog

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// timeFormats cover Caddy's named time formats. Parsing accepts a fraction after the seconds of any of them.
var timeFormats = []string{
	"02/Jan/2006:15:04:05 -0700", // common_log
	"2006/01/02 15:04:05",        // wall, wall_milli, wall_nano
	time.RFC3339,                 // rfc3339, rfc3339_nano
	"2006-01-02T15:04:05Z0700",   // iso8601
	time.DateTime,
	"02/Jan/2006:15:04:05", // HAProxy
	"2006-01-02\t15:04:05", // CloudFront
}

// A timeParser remembers its last answer, since neighbouring lines often share their second.
type timeParser struct {
	text []byte // a copy, so that it keeps no line in memory
	time time.Time
}

func (p *timeParser) parse(text string) (time.Time, error) {
	if text == string(p.text) && text != "" {
		return p.time, nil
	}
	t := parseTime(text).UTC()
	if t.Year() < 1970 || t.Year() > 9999 {
		return time.Time{}, fmt.Errorf("cannot read the time %.40q: log it as RFC 3339, or in one of Caddy's named time formats", text)
	}
	p.text, p.time = append(p.text[:0], text...), t
	return t, nil
}

// parseTime returns the zero time for text that it cannot read.
func parseTime(text string) time.Time {
	if !strings.Contains(text, ":") {
		return parseUnix(text)
	}
	for _, format := range timeFormats {
		if t, err := time.Parse(format, text); err == nil {
			return t
		}
	}
	return time.Time{}
}

// parseUnix tells seconds, milli-, micro- and nanoseconds apart by their size, which works from 1973 to 2262.
func parseUnix(text string) time.Time {
	n, err := strconv.ParseFloat(text, 64)
	switch {
	case err != nil:
	case 0 <= n && n < 1e11:
		return time.UnixMicro(int64(math.Round(n * 1e6)))
	case 1e11 <= n && n < 1e14:
		return time.UnixMicro(int64(math.Round(n * 1e3)))
	case 1e14 <= n && n < 1e17:
		return time.UnixMicro(int64(n))
	case 1e17 <= n && n < math.MaxInt64:
		return time.UnixMicro(int64(math.Round(n / 1e3)))
	}
	return time.Time{}
}
