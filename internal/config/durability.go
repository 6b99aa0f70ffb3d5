package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

type durabilitySettings struct {
	Dir               string
	AppendOnly        bool
	AppendFsync       string
	Save              []SavePoint
	StopWritesUnsaved bool
	RewritePercentage int64
	RewriteMinBytes   int64
}

var durabilityRows = []Setting{
	{Name: "dir", Default: "sheaf-data", Fixed: true, directory: true, Help: "Directory of the log and the snapshots",
		field: text(func(s *Settings) *string { return &s.Dir })},
	{Name: "appendonly", Default: "yes", Help: "Write every change to the log",
		field: boolean(func(s *Settings) *bool { return &s.AppendOnly })},
	{Name: "appendfsync", Default: "everysec", Help: "When the log is flushed to the disk: always, everysec or no",
		field: choice(func(s *Settings) *string { return &s.AppendFsync }, "everysec", "always", "no")},
	{Name: "save", Default: "3600 1 300 100 60 10000", Words: true, addsUp: true, Help: "Pairs of seconds and changes after which to take a snapshot",
		field: field{formatSavePoints, parseSavePoints}},
	{Name: "stop-writes-on-bgsave-error", Default: "no", Help: "While the log is off and there are save points, refuse writes if the last snapshot failed",
		field: boolean(func(s *Settings) *bool { return &s.StopWritesUnsaved })},
	{Name: "auto-aof-rewrite-percentage", Default: "100", Help: "Take a snapshot when the log is this share of the last one; 0 for never",
		field: integer(0, maxInt32, func(s *Settings) *int64 { return &s.RewritePercentage })},
	{Name: "auto-aof-rewrite-min-size", Default: "64mb", Help: "Size that the log must reach first",
		field: size(0, func(s *Settings) *int64 { return &s.RewriteMinBytes })},
}

// A SavePoint asks for a snapshot once both its time and its changes have
// gathered since the last one.
type SavePoint struct {
	After   time.Duration
	Changes int64
}

func formatSavePoints(s *Settings) string {
	var pairs []string
	for _, point := range s.Save {
		pairs = append(pairs, fmt.Sprint(int64(point.After/time.Second), point.Changes))
	}
	return strings.Join(pairs, " ")
}

func parseSavePoints(s *Settings, text string) error {
	const invalid = redisText("Invalid save parameters")
	var points []SavePoint
	for pair := range slices.Chunk(strings.Fields(text), 2) {
		if len(pair) < 2 {
			return invalid
		}
		seconds, badSeconds := strconv.ParseInt(pair[0], 10, 32)
		changes, badChanges := strconv.ParseInt(pair[1], 10, 64)
		if badSeconds != nil || badChanges != nil || seconds < 1 || changes < 0 {
			return invalid
		}
		points = append(points, SavePoint{time.Duration(seconds) * time.Second, changes})
	}
	s.Save = points
	return nil
}
