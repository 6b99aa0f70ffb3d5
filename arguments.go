package sheaf

import (
	"fmt"
	"time"
)

func mustBePositive(name string, n int64) error {
	if n <= 0 {
		return fmt.Errorf("sheaf: %s must be positive", name)
	}
	return nil
}

func mustNotBeNegative(name string, n int64) error {
	if n < 0 {
		return fmt.Errorf("sheaf: %s must not be negative", name)
	}
	return nil
}

// wholeMilliseconds rounds up, so that a short time does not become none.
func wholeMilliseconds(d time.Duration) int64 {
	return d.Milliseconds() + int64(min(max(d%time.Millisecond, 0), 1))
}

// deadlineMS returns a time in Unix milliseconds, from 1 to latestMS. UnixMilli alone
// would wrap a distant time around.
func deadlineMS(at time.Time, latestMS int64) (int64, error) {
	switch latest := time.UnixMilli(latestMS); {
	case at.After(latest):
		return 0, fmt.Errorf("sheaf: the time is too far ahead; the limit falls in the year %d", latest.UTC().Year())
	case at.Before(time.UnixMilli(1)):
		return 1, nil
	}
	return at.UnixMilli(), nil
}

func byteKeys(keys []string) [][]byte {
	converted := make([][]byte, len(keys))
	for i, key := range keys {
		converted[i] = []byte(key)
	}
	return converted
}
