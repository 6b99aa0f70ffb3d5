package command

import "strconv"

// replyFlag replies with an operation's answer as 1 or 0.
func (s *Session) replyFlag(done bool, err error) error {
	if err == nil {
		s.out.Flag(done)
	}
	return err
}

// replyInt replies with an operation's count.
func (s *Session) replyInt(n int64, err error) error {
	if err == nil {
		s.out.Int(n)
	}
	return err
}

// replyOK replies OK to an operation that succeeded.
func (s *Session) replyOK(err error) error {
	if err == nil {
		s.out.OK()
	}
	return err
}

// startPage writes a scan's reply up to the array of its items.
func (s *Session) startPage(cursor uint64) {
	s.out.Array(2)
	s.out.String(strconv.FormatUint(cursor, 10))
}
