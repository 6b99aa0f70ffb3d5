package patterns

import "strings"

var (
	escaper   = strings.NewReplacer("%", "%25", ":", "%3A", "{", "%7B", "}", "%7D")
	unescaper = strings.NewReplacer("%25", "%", "%3A", ":", "%7B", "{", "%7D", "}", "%", "")
)

// escape makes an id safe as part of a key: no two ids give the same text, and none gives a
// separator or a brace. The empty id becomes "%", since an empty hash tag counts as no tag.
func escape(id string) string {
	if id == "" {
		return "%"
	}
	return escaper.Replace(id)
}

// join escapes ids and puts colons between them.
func join(ids ...string) string {
	parts := make([]string, len(ids))
	for i, id := range ids {
		parts[i] = escape(id)
	}
	return strings.Join(parts, ":")
}

// split undoes join.
func split(joined string) []string {
	if joined == "" {
		return nil
	}
	ids := strings.Split(joined, ":")
	for i, part := range ids {
		ids[i] = unescaper.Replace(part)
	}
	return ids
}

// slotPrefix begins the keys of one kind of pattern that share the slot chosen by ids.
func slotPrefix(kind string, ids ...string) string { return kind + ":{" + join(ids...) + "}:" }
