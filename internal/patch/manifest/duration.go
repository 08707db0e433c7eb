package manifest

import (
	"errors"
	"strings"
	"time"
)

// ParseDuration reads the duration of a flag or an annotation. A bare number counts seconds.
func ParseDuration(text string) (time.Duration, error) {
	if strings.Trim(text, "+-0123456789.") == "" {
		text += "s"
	}
	duration, err := time.ParseDuration(text)
	if err != nil {
		return 0, errors.New("write a duration such as 90s, 5m or 1h30m")
	}
	return duration, nil
}
