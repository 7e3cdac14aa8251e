/* page.html, with its style and script in place, cut where the data goes. cmake/page.cmake makes
 * the definitions. */
#pragma once

extern const char page_before_data[], page_after_data[];
