# The translations are model-written.
en:
  acknowledge:
    title: Have you seen our message about your trip?
    text: This only tells us that you have read it. It does not accept or change anything in your booking.
    button: I have seen it
  acknowledged:
    title: Thank you
    text: We know that you have seen the message. You can close this page.
  unsubscribe:
    title: Unsubscribe from offers?
    text: We will send no more offers to this address. You will still get updates about your trips.
    button: Unsubscribe
  unsubscribed:
    title: You are unsubscribed
    text: We will send no more offers to this address. You will still get updates about your trips.
  unavailable:
    title: That did not go through
    text: The fault is ours. Please try again in a moment.
    button: Try again
  bad_link:
    title: This link does not work
    text: It may have been cut short. Please open it again from the message.
es:
  acknowledge:
    title: ¿Ha visto nuestro aviso sobre su viaje?
    text: Esto solo nos indica que lo ha leído. No acepta ni cambia nada en su reserva.
    button: Lo he visto
  acknowledged:
    title: Gracias
    text: Sabemos que ha visto el aviso. Puede cerrar esta página.
  unsubscribe:
    title: ¿Dejar de recibir ofertas?
    text: No enviaremos más ofertas a esta dirección. Seguirá recibiendo los avisos sobre sus viajes.
    button: Darme de baja
  unsubscribed:
    title: Se ha dado de baja
    text: No enviaremos más ofertas a esta dirección. Seguirá recibiendo los avisos sobre sus viajes.
  unavailable:
    title: No se ha podido completar
    text: El fallo es nuestro. Vuelva a intentarlo en un momento.
    button: Reintentar
  bad_link:
    title: Este enlace no funciona
    text: Puede que esté incompleto. Ábralo de nuevo desde el mensaje.
fr:
  acknowledge:
    title: Avez-vous lu notre message sur votre voyage ?
    text: Cela nous indique seulement que vous l'avez lu. Vous n'acceptez ni ne modifiez rien dans votre réservation.
    button: Je l'ai lu
  acknowledged:
    title: Merci
    text: Nous savons que vous avez lu le message. Vous pouvez fermer cette page.
  unsubscribe:
    title: Ne plus recevoir d'offres ?
    text: Nous n'enverrons plus d'offres à cette adresse. Vous recevrez toujours les informations sur vos voyages.
    button: Me désinscrire
  unsubscribed:
    title: Désinscription confirmée
    text: Nous n'enverrons plus d'offres à cette adresse. Vous recevrez toujours les informations sur vos voyages.
  unavailable:
    title: Cela n'a pas fonctionné
    text: Le problème vient de chez nous. Veuillez réessayer dans un instant.
    button: Réessayer
  bad_link:
    title: Ce lien ne fonctionne pas
    text: Il est peut-être incomplet. Ouvrez-le de nouveau depuis le message.
de:
  acknowledge:
    title: Haben Sie unsere Nachricht zu Ihrer Reise gelesen?
    text: Damit teilen Sie uns nur mit, dass Sie sie gelesen haben. Sie stimmen nichts zu und ändern nichts an Ihrer Buchung.
    button: Ich habe sie gelesen
  acknowledged:
    title: Vielen Dank
    text: Wir wissen nun, dass Sie die Nachricht gelesen haben. Sie können diese Seite schließen.
  unsubscribe:
    title: Angebote abbestellen?
    text: Wir senden keine Angebote mehr an diese Adresse. Hinweise zu Ihren Reisen erhalten Sie weiterhin.
    button: Abbestellen
  unsubscribed:
    title: Sie sind abgemeldet
    text: Wir senden keine Angebote mehr an diese Adresse. Hinweise zu Ihren Reisen erhalten Sie weiterhin.
  unavailable:
    title: Das hat nicht geklappt
    text: Der Fehler liegt bei uns. Bitte versuchen Sie es gleich noch einmal.
    button: Erneut versuchen
  bad_link:
    title: Dieser Link funktioniert nicht
    text: Vielleicht ist er unvollständig. Bitte öffnen Sie ihn noch einmal aus der Nachricht.
