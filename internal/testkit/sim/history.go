package sim

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
)

// A Step is what one command did to one object, whose state is text and at first empty. It
// returns the next state, and whether the command's reply, if it had one, fits.
type Step func(state string) (next string, fits bool)

// A History is the commands on each of several objects that do not affect each other.
type History struct {
	mu      sync.Mutex
	moment  int64
	objects map[string][]porcupine.Operation
}

// Begin returns a moment that is later than all before it.
func (h *History) Begin() int64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.moment++
	return h.moment
}

// Add notes a command that began at a moment. One that was not answered may take effect at
// any later time, or never.
func (h *History) Add(object string, began int64, answered bool, text string, step Step) {
	ended := int64(math.MaxInt64)
	if answered {
		ended = h.Begin()
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.objects == nil {
		h.objects = map[string][]porcupine.Operation{}
	}
	h.objects[object] = append(h.objects[object], porcupine.Operation{Input: step, Output: text, Call: began, Return: ended})
}

// Len returns how many commands an object has had.
func (h *History) Len(object string) int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.objects[object])
}

// Objects returns the names of those that have had any.
func (h *History) Objects() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Sorted(maps.Keys(h.objects))
}

// Check fails the test unless every object's history is linearizable. Call it outside the
// bubble, since it gives up after a minute of true time.
func (h *History) Check(t testing.TB) {
	t.Helper()
	model := porcupine.Model{
		Init: func() any { return "" },
		Step: func(state, step, _ any) (bool, any) {
			next, fits := step.(Step)(state.(string))
			return fits, next
		},
	}
	for _, object := range h.Objects() {
		if result := porcupine.CheckOperationsTimeout(model, h.objects[object], time.Minute); result != porcupine.Ok {
			var lines strings.Builder
			for _, op := range h.objects[object] {
				fmt.Fprintf(&lines, "%d-%d %s\n", op.Call, op.Return, op.Output)
			}
			t.Fatalf("the history of %s is not linearizable (%s):\n%s", object, result, &lines)
		}
	}
}
