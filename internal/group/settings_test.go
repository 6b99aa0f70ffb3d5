package group_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/group"
)

func TestSettingsAreCompletedOrRefused(t *testing.T) {
	const three = "members 127.0.0.1:7001,127.0.0.1:7002,127.0.0.1:7003 "
	for given, want := range map[string]string{
		three + "port 7002":                            "127.0.0.1:7002",
		"join 127.0.0.1:7001 port 7004":                "127.0.0.1:7004",
		three + "port 7004":                            "cannot tell which of members",
		three + "announce 127.0.0.1:7004":              "not among members",
		three + "port 7001 appendonly no":              "needs appendonly yes",
		three + "port 7001 appendfsync everysec":       "appendfsync always",
		three + "port 7001 join 127.0.0.1:7002":        "not both",
		"members 127.0.0.1:6379,192.0.2.1:6379":        "needs a group-secret",
		"join 192.0.2.1:6379":                          "join needs announce",
		"announce 192.0.2.1:6379 group-secret s":       "set bind",
		"announce A:06379 group-secret s bind 0.0.0.0": "a:6379",
	} {
		startup := config.NewStartup()
		for pair := range slices.Chunk(strings.Fields(given), 2) {
			if err := startup.Apply(pair[0], pair[1]); err != nil {
				t.Fatal(err)
			}
		}
		err := group.Complete(&startup.Settings, startup.Given)
		if err == nil && startup.Settings.Announce != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: announce is %q, and the error %v", given, startup.Settings.Announce, err)
		}
	}
}
