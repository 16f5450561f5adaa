package config

// OAuth says how toolgate gets tokens for a server.
type OAuth struct{}

func (v value) oauth() *OAuth { return &OAuth{} }

func (s *Server) checkOAuth(map[string]value) {}
