package link

// Chaos asks adapters to do often what hardware may do and seldom does.
type Chaos struct {
	Seed uint64
	// Held counts the trains and the queues of copies that wait for that reason. They are late, and not lost.
	Held int
}
