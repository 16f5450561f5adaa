package config

import (
	"strconv"
	"strings"
	"time"
)

const longestRatePeriod = 24 * time.Hour

// Rate is a number of calls in a period. The zero Rate is no limit.
type Rate struct {
	Calls int
	Per   time.Duration
}

func (v value) rate() Rate {
	text := strings.ToLower(strings.ReplaceAll(v.text(), " ", ""))
	if text == "none" {
		return Rate{}
	}
	count, period, _ := strings.Cut(text, "/")
	calls, _ := strconv.Atoi(count)
	per, named := map[string]time.Duration{
		"s": time.Second, "sec": time.Second, "second": time.Second, "m": time.Minute, "min": time.Minute, "minute": time.Minute,
		"h": time.Hour, "hour": time.Hour, "d": longestRatePeriod, "day": longestRatePeriod,
	}[period]
	if !named {
		per, _ = time.ParseDuration(period)
	}
	if calls < 1 || calls > maxCount || per < time.Second || per > longestRatePeriod {
		v.fail("must be 1 to %d calls in a period of 1s to 24h, such as 30/m, 5/10s or 1000/d; or none", maxCount)
	}
	return Rate{Calls: calls, Per: per}
}
