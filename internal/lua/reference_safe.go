//go:build purego

package lua

// A reference is a pointer to an object, or a string.
type reference = any

func stringReference(s string) reference { return s }

func objectReference[T any](object *T) reference { return object }

func (v Value) text() string { return v.ref.(string) }

func as[T any](v Value, _ uint64) *T {
	object, _ := v.ref.(*T)
	return object
}
