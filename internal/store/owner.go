package store

// An Owner is embedded in a public type, so that another public package can get at
// its Store though no program can.
type Owner struct{ store *Store }

// Own returns the Owner of s.
func Own(s *Store) Owner { return Owner{s} }

func (o Owner) owned() *Store { return o.store }

// Of returns the Store of a value that embeds an Owner.
func Of(v interface{ owned() *Store }) *Store { return v.owned() }
