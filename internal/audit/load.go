package audit

// countLoad counts what an access line cost the application.
func (a *audit) countLoad(*outcome) {}
