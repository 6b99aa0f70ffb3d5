package config

type accessSettings struct {
	ProtectedMode bool
	RequirePass   string
}

var accessRows = []Setting{
	{Name: "protected-mode", Default: "yes", Help: "Without a password, accept only local clients",
		field: boolean(func(s *Settings) *bool { return &s.ProtectedMode })},
	{Name: "requirepass", Secret: true, Help: "Password that clients must give",
		field: text(func(s *Settings) *string { return &s.RequirePass })},
}
