package journal

// SetBudget is as for a Log.
func (l *RaftLog) SetBudget(budget func(Demand) error) { l.budget = budget }

// FreeBytes returns how much room the directory's disk has left.
func (l *RaftLog) FreeBytes() (int64, error) { return l.fs.FreeBytes(l.path) }

// RoomBytes returns how much has been reserved and not yet written. Writes that add data
// may have less than the others.
func (l *RaftLog) RoomBytes(adds bool) int64 {
	if adds {
		return l.addRoom.Load()
	}
	return l.room.Load()
}

func (l *RaftLog) publishRoom() {
	s := l.current
	l.room.Store(s.reserved - s.end - marginBytes)
	l.addRoom.Store(s.granted - s.end - marginBytes)
}

// Reserve makes RoomBytes at least sizeBytes, or returns the cause for Refusal.
func (l *RaftLog) Reserve(sizeBytes int64, adds bool) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	s := l.current
	if s == nil {
		return ErrClosed
	}
	if l.publishRoom(); l.RoomBytes(adds) >= sizeBytes {
		return nil
	}
	defer l.publishRoom()
	least, logBytes := s.end+marginBytes+sizeBytes, l.BytesAfter(l.Base().Index)
	if s.grow(least+s.stepBytes(), true, logBytes, l.budget) == nil {
		return nil
	}
	return s.grow(least, adds, logBytes, l.budget)
}

// Refusal returns the reply to a write that a fault keeps from the log.
func Refusal(cause error) error { return &refusal{cause} }
