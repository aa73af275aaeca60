// Package monitoring runs the performance and baseboard managers of package monitor while anyone
// asks for their results, and serves those: rates, events, boards, metrics for Prometheus, and what
// package doctor makes of them. The monitor has its own lock, which is taken before the fabric's.
// It imports routecheck, inspect and what lies below them.
package monitoring
