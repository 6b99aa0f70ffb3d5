package list

import (
	"encoding/binary"
	"encoding/hex"
)

// A Receipt names one lease or schedule.
//
// Serials rise within a list, which orders its leases, and follow the clock. That
// alone would repeat in another list, or after a DEL or a power loss and a clock
// that went back. So each command also draws 64 random bits, and a repeat needs
// the same draw for the same millisecond.
type Receipt struct{ Serial, Salt uint64 }

// ReceiptBytes is the length of a receipt's text.
const ReceiptBytes = 32

// serialsPerMS leaves room in a serial for a million receipts each millisecond.
const serialsPerMS = 1 << 20

// Text returns the receipt as clients see it.
func (r Receipt) Text() (text [ReceiptBytes]byte) {
	var raw [ReceiptBytes / 2]byte
	binary.BigEndian.PutUint64(raw[:], r.Serial)
	binary.BigEndian.PutUint64(raw[8:], r.Salt)
	hex.Encode(text[:], raw[:])
	return text
}

// ParseReceipt undoes Text. Any other text gives the zero Receipt, which names nothing.
func ParseReceipt(text []byte) Receipt {
	var raw [ReceiptBytes / 2]byte
	if len(text) != ReceiptBytes {
		return Receipt{}
	}
	if _, err := hex.Decode(raw[:], text); err != nil {
		return Receipt{}
	}
	return Receipt{binary.BigEndian.Uint64(raw[:]), binary.BigEndian.Uint64(raw[8:])}
}

// Plus returns the receipt n places on, in a run that one command hands out.
func (r Receipt) Plus(n int) Receipt { return Receipt{r.Serial + uint64(n), r.Salt} }

// NextReceipt returns the first receipt for a command to hand out, given the time
// and fresh random bits.
func (l List) NextReceipt(nowMS int64, salt uint64) Receipt {
	serial := uint64(nowMS) * serialsPerMS % maxClockSerial
	if p := l.pending(); p != nil {
		serial = max(serial, p.lastSerial)
	}
	return Receipt{serial + 1, salt}
}

// IsUnused reports whether a run of receipts that came from a file may start at first.
// Only those still held count: a copy that was loaded from a snapshot knows of no others,
// and may have written the record.
func (l List) IsUnused(first Receipt) bool {
	var highest uint64
	if p := l.pending(); p != nil && p.bySerial.Len() > 0 {
		rows, offset := p.bySerial.At(p.bySerial.Len() - 1)
		highest = (*rows)[offset].key.serial
	}
	return first.Serial > highest && first.Serial <= maxStoredSerial
}

// HasReceiptsToSpare reports whether a list that came from a client is so far from
// the bound on stored serials that no use of it can get there.
func (l List) HasReceiptsToSpare() bool {
	return l.NextReceipt(0, 0).Serial <= maxClockSerial+(maxStoredSerial-maxClockSerial)/2
}

// The bounds on a serial from the clock and on one from a file, which keep
// serials far from wrapping around.
const maxClockSerial, maxStoredSerial = 1 << 63, 3 << 62
