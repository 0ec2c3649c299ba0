"""With a buffer, the capture is listed beside the targets."""


def test_the_capture_and_the_target_have_figures_of_their_own(shop, make_target, serve, page):
    shop.config["buffer"] = make_target("kafka").url
    serve(shop)
    page.wait_for("#figures", "Buffer covers")
    page.wait_for(".mapping", "public.customers")
    page.photograph_everywhere("buffer")

    page.click("a", "(capture)")
    page.wait_for("#heading", "(capture)")
    page.wait_for("#figures", "WAL")
    page.wait_for_none(".mapping")
    page.photograph_everywhere("capture")
