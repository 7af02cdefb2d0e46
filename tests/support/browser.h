/*
 * Headless Chromium with one page and no network, driven over the DevTools protocol through a pipe.
 * Any error fails the test, and so does anything that the page throws or logs, such as a refusal by
 * its Content-Security-Policy.
 */
#ifndef TESTS_SUPPORT_BROWSER_H
#define TESTS_SUPPORT_BROWSER_H

#include "tests/support/test.h"

struct browser;

/* Skips the test unless Chromium can run. Call it before any slow preparation. */
void test_needs_browser(void);

/* Returns once the file in the test's folder has loaded, in a light window 1280 px wide. */
struct browser *browser_open(const char *name);
void browser_close(struct browser *browser);

/*
 * Moves the test into a network namespace with nothing but loopback. A server that it then starts
 * is all that browser_open_url() can reach.
 */
void test_enter_own_network(void);
struct browser *browser_open_url(const char *url);
void browser_go_to(struct browser *browser, const char *url);

/*
 * Lets the page log one more error that contains `part`, such as a status that the test provokes.
 */
void browser_expect_error(struct browser *browser, const char *part);

void browser_set_width(struct browser *browser, unsigned width_px);

/* `media` is "screen" or "print", and `scheme` is "light" or "dark". */
void browser_set_media(struct browser *browser, const char *media, const char *scheme);

/* Presses and releases "Tab" or "Enter", as real input. */
void browser_press(struct browser *browser, const char *key);

/* Types into the element that has the focus. */
void browser_type(struct browser *browser, const char *text);

/*
 * The value of a JavaScript expression, or of its promise, as a string. It may use
 * `all(selector)`, the matching elements that are rendered, and `text(element)`, what that shows
 * with single spaces.
 */
const char *browser_evaluate(struct browser *browser, const char *expression);

/* The text of each rendered element that matches, joined by "|". */
const char *browser_texts(struct browser *browser, const char *selector);

/* The names that a screen reader is given, one a line. */
const char *browser_accessible_names(struct browser *browser);

/* Skips the test unless `make deps-ci` has installed axe-core. */
void test_needs_axe(void);

/* What axe-core finds wrong with the page, one finding a line. */
const char *browser_axe_findings(struct browser *browser);

#endif
