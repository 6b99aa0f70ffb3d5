// Package category names the groups of commands that a user may be given or denied
// together. They are Redis's.
package category

// A Mask is some categories.
type Mask uint32

// The categories, in Redis's order.
const (
	Keyspace Mask = 1 << iota
	Read
	Write
	Set
	SortedSet
	List
	Hash
	String
	Array
	Bitmap
	HyperLogLog
	Geo
	Stream
	PubSub
	Admin
	Fast
	Slow
	Blocking
	Dangerous
	Connection
	Transaction
	Scripting

	All Mask = 1<<iota - 1
)

var names = [...]string{
	"keyspace", "read", "write", "set", "sortedset", "list", "hash", "string", "array", "bitmap", "hyperloglog", "geo",
	"stream", "pubsub", "admin", "fast", "slow", "blocking", "dangerous", "connection", "transaction", "scripting",
}

// Names returns the names of the categories in m, without their @.
func (m Mask) Names() (some []string) {
	for i, name := range names {
		if m&(1<<i) != 0 {
			some = append(some, name)
		}
	}
	return some
}

// Named returns the category with a name in lower case, or 0.
func Named(name string) Mask {
	for i := range names {
		if names[i] == name {
			return 1 << i
		}
	}
	return 0
}
