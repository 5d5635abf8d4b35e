package report

import (
	"math"
	"strconv"
	"time"
)

// clock is the moment from which a page counts, in Unix milliseconds.
type clock int64

func (c clock) at(t time.Time) float64 {
	return math.Round(t.Sub(time.UnixMilli(int64(c))).Seconds()*1000) / 1000
}

// offset writes a time since the trigger began.
func offset(seconds float64) string {
	size, sign := time.Duration(math.Abs(seconds)*float64(time.Second)), "+"
	if seconds < 0 {
		sign = "−"
	}
	if size >= time.Minute {
		return sign + size.Round(time.Second).String()
	}
	return sign + strconv.FormatFloat(size.Round(time.Second/10).Seconds(), 'f', -1, 64) + "s"
}
