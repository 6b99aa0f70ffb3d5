package slot_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sheafdb/sheaf/internal/slot"
)

func TestSlotsAreThoseOfRedisCluster(t *testing.T) {
	for name, want := range map[string]slot.Slot{
		"": 0, "123456789": 0x31c3, "foo": 12182, "bar": 5061, "{foo}.more": 12182, "x{foo}{bar}": 12182, "somekey": 11058,
	} {
		if got := slot.Of([]byte(name)); got != want {
			t.Errorf("%q is in slot %d, want %d", name, got, want)
		}
	}
	r := rand.New(rand.NewPCG(1, 2))
	for length := range 40 {
		name, crc := make([]byte, length), uint16(0)
		for i := range name {
			name[i] = byte(r.IntN(256)) &^ 1 // never a brace
			crc ^= uint16(name[i]) << 8
			for range 8 {
				if carry := crc >= 1<<15; carry {
					crc = crc<<1 ^ 0x1021
				} else {
					crc <<= 1
				}
			}
		}
		if got := slot.Of(name); got != slot.Slot(crc%slot.Count) {
			t.Errorf("%q is in slot %d, want %d", name, got, crc%slot.Count)
		}
	}
}

func TestAPatternIsFixedOnlyByAWholeTagBeforeItsStar(t *testing.T) {
	for pattern, want := range map[string]bool{"{foo}*": true, "a{foo}b*->c": true, "*{foo}": false, "{f*}": false, "{}{foo}*": false, "foo*": false} {
		if s, fixed := slot.OfPattern([]byte(pattern)); fixed != want || fixed && s != 12182 {
			t.Errorf("%q gives %d, %v", pattern, s, fixed)
		}
	}
}

func TestASetAndItsRangesAgree(t *testing.T) {
	ranges := []slot.Range{{0, 0}, {2, 64}, {slot.Count - 2, slot.Count - 1}}
	set := slot.SetOf(ranges...)
	if !slices.Equal(set.Ranges(), ranges) || set.Len() != 66 || set.Has(1) || !set.Others().Has(1) || set.Without(set).Len() != 0 {
		t.Errorf("the set is %v", set.Ranges())
	}
}
