package command

import "github.com/sheafdb/sheaf/internal/container/value"

// views are those of a command with many keys. A small value's view is a copy, so
// a key gets only one however often it is named, and memory follows the data.
type views struct {
	byKey     map[string]*value.Value
	sizeBytes int64
}

// of returns the view of a key whose value is v.
func (vs *views) of(key []byte, v *value.Value) *value.Value {
	if view := vs.byKey[string(key)]; view != nil {
		return view
	}
	if vs.byKey == nil {
		vs.byKey = map[string]*value.Value{}
	}
	view := v.Clone()
	vs.byKey[string(key)] = &view
	vs.sizeBytes += view.SizeBytes()
	return &view
}

// replaceWithViews overwrites each key's value with its view, and returns their size.
func replaceWithViews(keys [][]byte, values []*value.Value) (sizeBytes int64) {
	var taken views
	for i, v := range values {
		*v = *taken.of(keys[i], v)
	}
	return taken.sizeBytes
}
