package config

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

type clientsSettings struct {
	MaxClients       int64
	TimeoutS         int64
	MaxBulkBytes     int64
	QueryBufferBytes int64
	NormalOutput     OutputLimit
	ReplicaOutput    OutputLimit
	PubSubOutput     OutputLimit
	StalledViewBytes int64
	// ClientMemory is bytes or, if negative, a percentage of MaxMemoryBytes.
	ClientMemory    int64
	TrackingMaxKeys int64
}

var clientsRows = []Setting{
	{Name: "maxclients", Default: "10000", Help: "Most connections at once",
		field: integer(1, math.MaxUint32, func(s *Settings) *int64 { return &s.MaxClients })},
	{Name: "timeout", Default: "0", Help: "Idle seconds after which a client is dropped; 0 for never",
		field: integer(0, maxInt32, func(s *Settings) *int64 { return &s.TimeoutS })},
	{Name: "proto-max-bulk-len", Default: "512mb", Help: "Longest argument or string",
		field: size(1<<20, func(s *Settings) *int64 { return &s.MaxBulkBytes })},
	{Name: "client-query-buffer-limit", Default: "1gb", Help: "Most input that a client may have waiting, queued transactions included",
		field: size(1<<20, func(s *Settings) *int64 { return &s.QueryBufferBytes })},
	{Name: "client-output-buffer-limit", Default: "normal 1gb 0 0 slave 256mb 64mb 60 pubsub 32mb 8mb 60", Words: true,
		Help:  "For each class of client: the unread output at which it is dropped, then a lower size and how many seconds it may stay above that",
		field: field{formatOutputLimits, parseOutputLimits}},
	{Name: "stalled-views-limit", Default: "1gb", Help: "Most memory that clients may pin by leaving big replies unread; 0 for no limit",
		field: size(0, func(s *Settings) *int64 { return &s.StalledViewBytes })},
	{Name: "maxmemory-clients", Default: "0", Help: "Most memory for all clients' buffers, as a size or a percentage of maxmemory; 0 for no limit",
		field: sizeOrPercentage(func(s *Settings) *int64 { return &s.ClientMemory })},
	{Name: "tracking-table-max-keys", Default: "1000000", Help: "Most keys tracked for clients' caches; 0 for no limit",
		field: integer(0, maxInt64, func(s *Settings) *int64 { return &s.TrackingMaxKeys })},
}

// ClientMemoryLimitBytes returns the limit on all clients' buffers, or 0 for none.
func (s *Settings) ClientMemoryLimitBytes() int64 {
	if s.ClientMemory < 0 {
		return s.MaxMemoryBytes / 100 * -s.ClientMemory
	}
	return s.ClientMemory
}

// An OutputLimit drops a client whose unread replies reach HardBytes, or stay
// above SoftBytes for SoftSeconds. A size of 0 is no limit.
type OutputLimit struct {
	HardBytes, SoftBytes, SoftSeconds int64
}

func formatOutputLimits(s *Settings) string {
	format := func(l OutputLimit) string { return fmt.Sprint(l.HardBytes, l.SoftBytes, l.SoftSeconds) }
	return "normal " + format(s.NormalOutput) + " slave " + format(s.ReplicaOutput) + " pubsub " + format(s.PubSubOutput)
}

// parseOutputLimits changes only the classes that text names.
func parseOutputLimits(s *Settings, text string) error {
	classes := map[string]*OutputLimit{
		"normal": &s.NormalOutput, "pubsub": &s.PubSubOutput, "slave": &s.ReplicaOutput, "replica": &s.ReplicaOutput,
	}
	for group := range slices.Chunk(strings.Fields(text), 4) {
		if len(group) < 4 {
			return redisText("Wrong number of arguments in buffer limit configuration.")
		}
		limit := classes[strings.ToLower(group[0])]
		if limit == nil {
			return redisText("Invalid client class specified in buffer limit configuration.")
		}
		hard, badHard := parseSize(group[1])
		soft, badSoft := parseSize(group[2])
		seconds, badSeconds := strconv.ParseInt(group[3], 10, 32)
		if errors.Join(badHard, badSoft, badSeconds) != nil || seconds < 0 {
			return redisText("Error in hard, soft or soft_seconds setting in buffer limit configuration.")
		}
		*limit = OutputLimit{hard, soft, seconds}
	}
	return nil
}
