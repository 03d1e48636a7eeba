{
  const script = document.currentScript, form = script.parentNode;
  form.addEventListener("submit", async event => {
    event.preventDefault();
    try {
      const answer = await fetch(location.href, {
        method: "POST",
        headers: { "Accept": "text/html", "Robots-Enforce": "script" },
        body: new URLSearchParams(new FormData(form)),
        redirect: "error",
      });
      if (answer.status != 204) throw answer;
      location.replace(new URL(answer.headers.get("Location") + location.hash, location.href));
      form.textContent = script.dataset.pressed;
      document.getElementById("why")?.remove();
    } catch {
      form.submit();
    }
  });
}
