package console

import (
	"crypto/rand"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"
)

// policy lets the page run only its own files, and never parse a string as markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

const ticketLife = time.Minute

// ServeHTTP refuses what another site could have made a browser send.
func (c *Console) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h := w.Header()
	h.Set("Content-Security-Policy", policy)
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Cache-Control", "no-store")
	switch origin := r.Header.Get("Origin"); {
	case !c.answersTo(r.Host):
		refuse(w, http.StatusForbidden, "the console does not answer to that host name; start it with --allow-host")
	case origin != "" && origin != "http://"+r.Host && origin != "https://"+r.Host:
		refuse(w, http.StatusForbidden, "the request comes from another site's page")
	default:
		c.mux.ServeHTTP(w, r)
	}
}

// answersTo guards against DNS rebinding, in which another site points its own name at this
// machine. That needs a name, so any IP address is accepted.
func (c *Console) answersTo(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	_, err := netip.ParseAddr(name)
	same := func(other string) bool { return strings.EqualFold(name, other) }
	return err == nil || same("localhost") || slices.ContainsFunc(c.Hosts, same)
}

// Ticket returns a stand-in for the token, which works once and only within a minute. A browser
// is started with a ticket, because other users can read its command line.
func (c *Console) Ticket() string {
	ticket := rand.Text()
	c.tickets.Store(ticket, time.Now().Add(ticketLife))
	return ticket
}

// withToken wants the token in a header. A cookie would go to every other port of the machine too.
func (c *Console) withToken(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		given, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
		end, isTicket := c.tickets.LoadAndDelete(given)
		if isTicket && time.Now().Before(end.(time.Time)) || given != "" && subtle.ConstantTimeCompare([]byte(given), []byte(c.Token)) == 1 {
			next(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", "Bearer")
		refuse(w, http.StatusUnauthorized, `the token is missing or wrong; open the link that "softib console" printed`)
	}
}
