package patterns

import (
	"testing"
	"time"
	_ "time/tzdata"
)

func TestCronTimes(t *testing.T) {
	now := time.Date(2030, 1, 2, 3, 4, 5, 6, time.UTC)
	for expression, want := range map[string]string{
		"0 9 * * *":                      "2030-01-02T09:00:00Z",
		"CRON_TZ=Asia/Tokyo 0 9 * * mon": "2030-01-07T00:00:00Z",
		"*/20 * * * * *":                 "2030-01-02T03:04:20Z",
		"@monthly":                       "2030-02-01T00:00:00Z",
		"@every 90s":                     "2030-01-02T03:04:30Z",
	} {
		schedule, err := parseCron(expression)
		if err != nil {
			t.Fatal(err)
		}
		if got := schedule.Next(now).UTC().Format(time.RFC3339); got != want {
			t.Errorf("%s: got %s, want %s", expression, got, want)
		}
	}
}
