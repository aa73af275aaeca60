// Package openapi describes routes for other programs: as an OpenAPI document, and as the
// TypeScript types against which the console's page is checked. Both follow from the routes'
// declarations. It imports only api.
package openapi
